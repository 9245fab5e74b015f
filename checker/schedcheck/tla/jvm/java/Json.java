package schedcheck;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;

/** Writes maps, collections, strings, numbers and booleans as JSON, which the JDK cannot do. */
final class Json {
    private final StringBuilder text = new StringBuilder();

    private Json() {}

    /** Returns a map of these keys and values, which alternate. */
    static Map<String, Object> object(Object... entries) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int index = 0; index < entries.length; index += 2) {
            object.put((String)entries[index], entries[index + 1]);
        }
        return object;
    }

    static String text(Object value) {
        Json json = new Json();
        json.write(value);
        return json.text.toString();
    }

    private void write(Object value) {
        String separator = "";
        if (value instanceof String string) {
            quote(string);
        } else if (value instanceof Map<?, ?> object) {
            text.append('{');
            for (Map.Entry<?, ?> entry : object.entrySet()) {
                text.append(separator);
                quote(entry.getKey().toString());
                text.append(':');
                write(entry.getValue());
                separator = ",";
            }
            text.append('}');
        } else if (value instanceof Collection<?> items) {
            text.append('[');
            for (Object item : items) {
                text.append(separator);
                write(item);
                separator = ",";
            }
            text.append(']');
        } else {
            text.append(value);
        }
    }

    private void quote(String string) {
        text.append('"');
        for (char character : string.toCharArray()) {
            if (character < ' ' || character == '"' || character == '\\') {
                text.append(character < 16 ? "\\u000" : "\\u00");
                text.append(Integer.toHexString(character));
            } else {
                text.append(character);
            }
        }
        text.append('"');
    }
}
