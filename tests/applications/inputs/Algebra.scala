// Pattern matching, implicits, parser combinators, lazy and parallel collections, and futures.
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._
import scala.concurrent.{Await, Future}
import scala.util.parsing.combinator.JavaTokenParsers

sealed trait Term
case object X extends Term
case class Number(value: BigInt) extends Term
case class Sum(left: Term, right: Term) extends Term
case class Product(left: Term, right: Term) extends Term

object Algebra extends JavaTokenParsers {
  def factor: Parser[Term] = wholeNumber ^^ (text => Number(BigInt(text))) | "x" ^^^ X | "(" ~> sum <~ ")"
  def sum: Parser[Term] = rep1sep(rep1sep(factor, "*") ^^ (_.reduce(Product)), "+") ^^ (_.reduce(Sum))

  implicit class Calculus(val term: Term) extends AnyVal {
    def slope: Term = term match {
      case X => Number(1)
      case Number(_) => Number(0)
      case Sum(a, b) => Sum(a.slope, b.slope)
      case Product(a, b) => Sum(Product(a.slope, b), Product(a, b.slope))
    }
    def at(x: BigInt): BigInt = term match {
      case X => x
      case Number(value) => value
      case Sum(a, b) => a.at(x) + b.at(x)
      case Product(a, b) => a.at(x) * b.at(x)
    }
  }

  def main(args: Array[String]): Unit = {
    val term = parseAll(sum, (1 to 9).map(n => s"(x + $n)").mkString(" * ")).get
    val slopes = Stream.iterate(term)(_.slope).take(6).toList
    println(Await.result(Future.traverse(slopes)(slope => Future(slope.at(3))), 2.minutes))
    println((1 to 500000).par.groupBy(_ % 5).mapValues(_.map(_.toLong).sum).toList.sorted)
  }
}
