package util;

/**
 * Takes the place of the embedded jar's class of this name, and does nothing. That one starts the
 * JDK's flight recorder, which takes as long as parsing a spec.
 */
public final class TLAFlightRecorder {
    private TLAFlightRecorder() {}

    public static String message(String message) { return message; }

    public static void progress(boolean isFinal, int diameter, long states, long distinctStates,
                                long unseen, long statesPerMinute, long distinctStatesPerMinute) {}
}
