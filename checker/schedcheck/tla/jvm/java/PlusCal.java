package schedcheck;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import pcal.Region;
import pcal.TLAtoPCalMapping;
import pcal.Translator;
import util.ToolIO;

/**
 * Translates PlusCal for `pluscal.py`. An answer has a `text` and its `origins`, or a `failure`.
 */
final class PlusCal {
    private PlusCal() {}

    /** Translates the algorithm of a module that has no translation. SANY then reads this one. */
    static Map<String, Object> addTranslation(String module)
        throws IOException, ReflectiveOperationException {
        Path file = Path.of(module + ".tla");
        Map<String, Object> answer = attempt(Files.readString(file), "-nocfg", file.toString());
        if (answer.get("text") instanceof String text) {
            Files.writeString(file, text);
        }
        return answer;
    }

    /** Translates the algorithm of a module again, to tell whether its translation is current. */
    static Map<String, Object> translationToCompare(String module)
        throws IOException, ReflectiveOperationException {
        String file = module + ".tla", text = Files.readString(Path.of(file));
        Map<String, Object> answer = attempt(text, "-nocfg", file);
        // The user may have translated it with `-label`, which adds the labels that were left out.
        return answer.containsKey("text") ? answer : attempt(text, "-label", "-nocfg", file);
    }

    private static Map<String, Object> attempt(String text, String... arguments)
        throws ReflectiveOperationException {
        Translator translator = new Translator(text, arguments);
        try {
            if (!translate(translator)) {
                StringJoiner errors = new StringJoiner("\n");
                for (Object error : translator.getErrors()) {
                    errors.add(error.toString());
                }
                return Json.object("failure", errors.toString());
            }
        } catch (InvocationTargetException error) {
            return Json.object("failure", "the translator failed with " + error.getCause());
        } finally {
            ToolIO.setMode(ToolIO.SYSTEM);
        }
        String output = translator.getOutput();
        return Json.object("text", output, "origins", origins(translator.getMapping(), output));
    }

    private static boolean translate(Translator translator) throws ReflectiveOperationException {
        try {
            return (Boolean)Translator.class.getMethod("translate").invoke(translator);
        } catch (NoSuchMethodException newerJar) { // It asks whether to add checksums.
            Class<?> question = Class.forName("pcal.ValidationCallBack");
            Object no = Class.forName(question.getName() + "$Noop").getConstructor().newInstance();
            return (Boolean)Translator.class.getMethod("translate", question)
                .invoke(translator, no);
        }
    }

    /** Returns the algorithm's line behind each line of the translation, or 0 if there is none. */
    private static List<Integer> origins(TLAtoPCalMapping mapping, String output) {
        String[] lines = output.split("\n", -1);
        List<Integer> origins = new ArrayList<>();
        for (int row = mapping.tlaStartLine; row < lines.length; row++) {
            if (lines[row].contains("END TRANSLATION")) {
                break;
            }
            int lastColumn = Math.max(lines[row].stripTrailing().length() - 1, 0);
            origins.add(origin(mapping, new Region(row - mapping.tlaStartLine, lastColumn, 1)));
        }
        return origins;
    }

    private static int origin(TLAtoPCalMapping mapping, Region translated) {
        try {
            Region origin = TLAtoPCalMapping.ApplyMapping(mapping, translated);
            return origin == null ? 0 : origin.getBegin().getLine() + 1;
        } catch (RuntimeException unmapped) {
            return 0;
        }
    }
}
