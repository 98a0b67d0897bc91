"""Works the standard library of Jython, whose language is Python 2."""

import collections
import decimal
import difflib
import hashlib
import inspect
import json
import os
import pickle
import re
import subprocess
import threading
import zlib

source = inspect.getsource(decimal)
words = collections.Counter(re.findall(r"\w+", source))
print(json.dumps(sorted(words.items(), key=lambda item: (-item[1], item[0]))[:10]))
print(pickle.loads(zlib.decompress(zlib.compress(pickle.dumps(words)))) == words)
print(hashlib.sha256(source.encode("ascii")).hexdigest())
print(compile(source, "decimal.py", "exec").co_filename)

decimal.getcontext().prec = 200
print(decimal.Decimal(2).sqrt().ln())
lines = source.splitlines()
print(len(list(difflib.unified_diff(lines, [line.replace("self", "this") for line in lines]))))

sums = [[], [], [], []]
threads = [
    threading.Thread(target=found.extend, args=((n * n % 7 for n in range(200000)),))
    for found in sums
]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print([sum(found) for found in sums])
print([os.getpid() > 0, os.stat(".").st_nlink > 0, subprocess.check_output(["echo", "child"])])
