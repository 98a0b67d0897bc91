import java.io.StringReader;
import java.io.StringWriter;
import java.util.ArrayDeque;
import java.util.Deque;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.transform.Templates;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMSource;
import javax.xml.transform.stream.StreamResult;
import javax.xml.transform.stream.StreamSource;
import javax.xml.xpath.XPathFactory;
import org.w3c.dom.Document;
import org.xml.sax.InputSource;

/** Parses, queries and transforms XML. Each style sheet is compiled to classes in a loader that soon dies. */
public final class Documents {
    private static final int KEPT = 24;
    private static final String STYLE_SHEET = """
        <xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
          <xsl:output method="text"/>
          <xsl:template match="/">
            <xsl:for-each select="//order[@total &gt; LIMIT]">
              <xsl:sort select="@total" data-type="number"/>
              <xsl:value-of select="concat(@id, ':', count(line), ':', translate(note, 'aeio', 'AEIO'))"/>
            </xsl:for-each>
          </xsl:template>
        </xsl:stylesheet>""";

    private static String orders(Rng rng, int count) {
        StringBuilder xml = new StringBuilder("<orders>");
        for (int id = 0; id < count; id++) {
            xml.append("<order id='").append(id).append("' total='").append(rng.below(1000)).append("'>");
            for (int lines = 1 + rng.below(6); lines > 0; lines--) {
                xml.append("<line count='").append(rng.below(9)).append("'>").append(rng.word()).append("</line>");
            }
            xml.append("<note>").append(rng.words(8)).append("</note></order>");
        }
        return xml.append("</orders>").toString();
    }

    public static void main(String[] args) throws Exception {
        Bench bench = new Bench(args);
        Rng rng = new Rng(7);
        DocumentBuilder parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
        Deque<Document> recent = new ArrayDeque<>();
        Templates templates = null;
        for (int round = 0; round < bench.size(20, 240); round++) {
            if (round % 8 == 0) {
                String text = STYLE_SHEET.replace("LIMIT", Integer.toString(rng.below(500)));
                templates = TransformerFactory.newInstance().newTemplates(new StreamSource(new StringReader(text)));
            }
            Document document = parser.parse(new InputSource(new StringReader(orders(rng, 600))));
            bench.add(XPathFactory.newInstance().newXPath().evaluate("sum(//line/@count)", document));
            StringWriter report = new StringWriter();
            templates.newTransformer().transform(new DOMSource(document), new StreamResult(report));
            bench.add(report.toString());
            recent.addLast(document);
            if (recent.size() > KEPT) {
                recent.removeFirst();
            }
        }
        bench.finish(recent);
    }
}
