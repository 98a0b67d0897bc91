import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import org.junit.Test;

public class WordsTest {
    @Test(timeout = 60_000)
    public void theMostFrequentComesFirst() {
        assertEquals(new Words.Count("old", 200_000), Words.count("Old, young, old. ".repeat(100_000)).get(0));
    }

    @Test
    public void anEmptyTextIsRefused() {
        assertThrows(IllegalArgumentException.class, () -> Words.count(" "));
    }
}
