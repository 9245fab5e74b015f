package schedcheck;

import java.io.File;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** Removes the private folder and ends the JVM when its parent ends, even if that is killed. */
final class ParentWatch extends Thread {
    private static final long PAUSE_NANOSECONDS = 100_000_000;

    private final long parent;
    private final File folder;

    ParentWatch(long parent, File folder) {
        this.parent = parent;
        this.folder = folder;
        setDaemon(true);
    }

    @Override
    public void run() {
        while (true) {
            leaveIfOrphaned();
        }
    }

    void leaveIfOrphaned() {
        // A dying parent's pipes close before its children get a new parent.
        LockSupport.parkNanos(PAUSE_NANOSECONDS);
        Optional<ProcessHandle> now = ProcessHandle.current().parent();
        if (now.isEmpty() || now.get().pid() != parent) {
            remove(folder);
            Runtime.getRuntime().halt(1);
        }
    }

    private static void remove(File file) {
        File[] entries = file.listFiles();
        for (File entry : entries == null ? new File[0] : entries) {
            remove(entry);
        }
        file.delete();
    }
}
