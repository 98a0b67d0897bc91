// Closures, builders, AST transformations, metaprogramming and scripts compiled at run time.
import groovy.json.JsonOutput
import groovy.transform.Canonical
import groovy.transform.CompileStatic
import groovy.transform.Memoized
import groovy.xml.MarkupBuilder

@Canonical
class Order {
    int id
    String item
    BigDecimal price
}

@Memoized
BigInteger fibonacci(int n) { n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) }

@CompileStatic
int collatz(long n) {
    int steps = 0
    for (; n != 1; steps++) { n = n % 2 == 0 ? n >> 1 : 3 * n + 1 }
    steps
}

def random = new Random(7)
def orders = (1..50000).collect { new Order(it, ['tea', 'rice', 'salt'][random.nextInt(3)], random.nextInt(9999) / 100) }
def totals = orders.groupBy { it.item }.collectEntries { item, group -> [item, group*.price.sum()] }.sort()
println JsonOutput.prettyPrint(JsonOutput.toJson(totals))

def xml = new StringWriter()
new MarkupBuilder(xml).orders { orders.take(3000).each { one -> order(id: one.id, one.item) } }
println new XmlSlurper().parseText(xml.toString()).order.findAll { it.text() == 'tea' }.size()

String.metaClass.shout = { -> delegate.toUpperCase() + '!' }
println "${'done'.shout()} ${fibonacci(80)} ${(1..30000).max { collatz(it) }}"
println((1..200).sum { new GroovyShell().evaluate("(1..$it).inject { a, b -> a + b * $it }") })
