// Preloaded into repro, makes system calls fail as a full disk, an old NFS mount or a crash would.
//
// FAULT_CALLS lists the calls to watch. The FAULT_AT-th of them (or each, if that is 0) fails with
// FAULT_ERRNO, or kills the process if that is 0. FAULT_MARK names a file to create when it does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fails(const char *call) {
    static _Atomic int seen;
    if (!strstr(getenv("FAULT_CALLS"), call)) return 0;
    int at = atoi(getenv("FAULT_AT")), code = atoi(getenv("FAULT_ERRNO"));
    if (++seen != at && at != 0) return 0;
    close(creat(getenv("FAULT_MARK"), 0644));
    if (code == 0) kill(getpid(), SIGKILL);
    errno = code;
    return 1;
}

#define WATCH(name, parameters, arguments) \
    int name parameters { \
        return fails(#name) ? -1 : ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

WATCH(flock, (int fd, int operation), (fd, operation))
WATCH(fsync, (int fd), (fd))
WATCH(fdatasync, (int fd), (fd))
WATCH(rename, (const char *from, const char *to), (from, to))
WATCH(unlink, (const char *path), (path))
WATCH(linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags))
