"""A shuffle of Python objects, and an SQL job that joins, groups, ranks and goes through Parquet."""

import operator
import os

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
pairs = spark.sparkContext.parallelize(range(200_000), 4).map(lambda n: (n * n % 11, n))
print(sorted(pairs.reduceByKey(operator.add).collect()))

path = os.path.abspath("sales")
columns = ["id % 1000 AS shop", "md5(string(id % 97)) AS item", "abs(hash(id)) % 500 AS price"]
spark.range(1_000_000, numPartitions=4).selectExpr(*columns).write.parquet(path)
spark.read.parquet(path).createTempView("sales")
spark.range(1000).selectExpr("id AS shop", "id % 5 AS region").createTempView("shops")
spark.sql("""
    SELECT * FROM (
        SELECT region, item, sum(price) AS total,
               rank() OVER (PARTITION BY region ORDER BY sum(price) DESC) AS place
        FROM sales JOIN shops USING (shop) GROUP BY region, item
    ) WHERE place <= 2 ORDER BY region, place, item
""").show(truncate=False)
