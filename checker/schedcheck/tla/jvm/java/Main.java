package schedcheck;

import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import tlc2.TLC;
import util.SimpleFilenameToStream;
import util.UniqueString;

/**
 * Runs SANY or TLC once in the working folder, for `process.py`, and exits.
 *
 * The command line has the task and the id of the parent process. The task's arguments come later,
 * on standard input, so that the JVM can start before they are known.
 */
public final class Main implements Runnable {
    // Recursive operators recurse in Java too.
    private static final long STACK_BYTES = 256 << 20;

    private final String task;
    private final ParentWatch parent;

    private Main(String task, ParentWatch parent) {
        this.task = task;
        this.parent = parent;
    }

    public static void main(String[] arguments) throws IOException {
        File folder = new File("..").getCanonicalFile();
        ParentWatch parent = new ParentWatch(Long.parseLong(arguments[1]), folder);
        parent.start();
        new Thread(null, new Main(arguments[0], parent), "work", STACK_BYTES).start();
    }

    @Override
    public void run() {
        try {
            DataInputStream input = new DataInputStream(System.in);
            if (task.equals("parse")) {
                parse(input);
            } else {
                check(input);
            }
        } catch (Throwable error) {
            // The parent's death shows here first, as the end of the input.
            parent.leaveIfOrphaned();
            System.err.println(error);
        }
        if (System.out.checkError()) { // This flushes, and fails if nobody reads any more.
            parent.leaveIfOrphaned();
        }
        // An orderly exit would wait for TLC's threads, and for the compiler.
        Runtime.getRuntime().halt(0);
    }

    /** Prints the tree of the root module as the last line, in JSON. */
    private static void parse(DataInputStream input) throws Exception {
        List<String> rootAndDepth = readList(input);
        Map<String, Object> translations = new LinkedHashMap<>();
        for (String module : readList(input)) {
            translations.put(module, PlusCal.translationToCompare(module));
        }
        for (String module : readList(input)) {
            translations.put(module, PlusCal.addTranslation(module));
        }
        Map<String, Object> tree =
            Sany.export(rootAndDepth.get(0), Integer.parseInt(rootAndDepth.get(1)));
        tree.put("translations", translations);
        System.out.println();
        System.out.writeBytes(Json.text(tree).getBytes(StandardCharsets.UTF_8));
    }

    private static void check(DataInputStream input) throws IOException {
        // TLC orders strings by when it first met them, so this gives any jar the checker's order.
        for (String name : readList(input)) {
            UniqueString.uniqueStringOf(name);
        }
        TLC tlc = new TLC();
        if (tlc.handleParameters(readList(input).toArray(new String[0]))) {
            tlc.setResolver(new SimpleFilenameToStream());
            tlc.process();
        }
    }

    /** Reads a count, and then each string as its length and its bytes. */
    private static List<String> readList(DataInputStream input) throws IOException {
        List<String> strings = new ArrayList<>();
        for (int left = input.readInt(); left > 0; left--) {
            strings.add(new String(input.readNBytes(input.readInt()), StandardCharsets.UTF_8));
        }
        return strings;
    }
}
