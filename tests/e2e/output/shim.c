/* Preloaded into partita, this makes one chosen I/O call go wrong. Linux and glibc only.
 *
 * It counts the calls on files under SHIM_ROOT, across threads and the forked worker.
 *
 *   SHIM_CALLS   count only these calls, such as "write,rename"
 *   SHIM_PATH    count only calls whose path ends in this; a spill's ends in "(deleted)"
 *   SHIM_AT      the counted call that goes wrong, from 1; SHIM_AT_CALL and SHIM_AT_PATH narrow
 *                the count further, but not the calls that SHIM_STICKY reaches
 *   SHIM_DO      how: an errno; "kill", SIGKILL to the first process; "flip", one bit written wrong
 *   SHIM_STICKY  every later counted call goes wrong too
 *   SHIM_LOG     a file that gets "CALL PATH" for each counted call, after "!" if it went wrong
 *   SHIM_DISK    "plain", a disk without renameat2's flags, "case-blind", "no-flock", or "nfs", on which a
 *                folder cannot be removed while the run has a deleted file of it open
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum verdict { PASS, FAIL, FLIP };

static const char *root, *calls, *wanted_path, *at_call, *at_path, *action, *disk;
static long at;
static int sticky, log_file = -1;
static pid_t first_process;
static atomic_long *count;

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

__attribute__((constructor)) static void start(void) {
    root = setting("SHIM_ROOT");
    calls = setting("SHIM_CALLS");
    wanted_path = setting("SHIM_PATH");
    at_call = setting("SHIM_AT_CALL");
    at_path = setting("SHIM_AT_PATH");
    action = setting("SHIM_DO");
    disk = setting("SHIM_DISK");
    at = atol(setting("SHIM_AT"));
    sticky = *setting("SHIM_STICKY");
    first_process = getpid();
    log_file = REAL(open)(setting("SHIM_LOG"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

/* The absolute path of `name` in the folder `fd`, or of `fd` itself if the name is empty. */
static void locate(int fd, const char *name, char path[2 * PATH_MAX]) {
    ssize_t len = 0;
    if (*name != '/') {
        char link[64] = "/proc/self/cwd";
        if (fd != AT_FDCWD) snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        len = readlink(link, path, PATH_MAX - 1);
        if (len < 0) len = 0;
        if (*name) path[len++] = '/';
    }
    snprintf(path + len, PATH_MAX, "%s", name);
}

static int ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Counts a call and decides its fate. FAIL sets errno. */
static enum verdict judge(const char *call, int fd, const char *name) {
    char path[2 * PATH_MAX], line[2 * PATH_MAX + 32];
    if (!count || !name || (*calls && !strstr(calls, call))) return PASS;
    int saved = errno;
    locate(fd, name, path);
    errno = saved;
    if (strncmp(path, root, strlen(root)) != 0 || !ends_with(path, wanted_path)) return PASS;

    int counts = ends_with(call, at_call) && ends_with(path, at_path);
    long number = atomic_fetch_add(count, counts) + counts;
    int hit = at > 0 && (sticky ? number >= at : counts && number == at);
    REAL(write)(log_file, line, snprintf(line, sizeof line, "%s%s %s\n", hit ? "!" : "", call, path));
    errno = saved;
    if (!hit) return PASS;
    if (strcmp(action, "flip") == 0) return FLIP;
    if (strcmp(action, "kill") == 0) {
        kill(first_process, SIGKILL);
        return PASS;
    }
    errno = atoi(action);
    return FAIL;
}

/* On a case-blind disk, a path's last name means the entry that matches it in any case. */
static const char *respell(const char *path, char spelled[2 * PATH_MAX]) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    if (!count || !slash || strcmp(disk, "case-blind") != 0) return path;
    int len = snprintf(spelled, PATH_MAX, "%.*s", (int)(slash + 1 - path), path);
    DIR *folder = REAL(opendir)(spelled);
    if (!folder) return path;
    for (struct dirent64 *entry; (entry = REAL(readdir64)(folder));) {
        if (strcasecmp(entry->d_name, slash + 1) == 0) strcpy(spelled + len, entry->d_name);
    }
    closedir(folder);
    return spelled[len] ? spelled : path;
}

#define SPELLED(path) respell(path, (char[2 * PATH_MAX]){0})

#define WRAP(type, failure, name, call, fd, path, parameters, ...) \
    type name parameters { return judge(call, fd, path) == FAIL ? failure : REAL(name)(__VA_ARGS__); }
#define ON_FILE(type, name, call, parameters, ...) WRAP(type, -1, name, call, fd, "", parameters, __VA_ARGS__)
#define ON_PATH(name, call, parameters, ...) WRAP(int, -1, name, call, AT_FDCWD, path, parameters, __VA_ARGS__)

ON_FILE(ssize_t, read, "read", (int fd, void *to, size_t len), fd, to, len)
ON_FILE(ssize_t, pread64, "read", (int fd, void *to, size_t len, off64_t offset), fd, to, len, offset)
ON_FILE(int, fsync, "sync", (int fd), fd)
ON_FILE(int, fdatasync, "sync", (int fd), fd)
ON_FILE(int, syncfs, "sync", (int fd), fd)
ON_FILE(int, ftruncate64, "truncate", (int fd, off64_t len), fd, len)
ON_PATH(mkdir, "mkdir", (const char *path, mode_t mode), SPELLED(path), mode)
ON_PATH(unlink, "remove", (const char *path), path)
ON_PATH(rename, "rename", (const char *path, const char *to), path, to)
WRAP(int, -1, statx, "stat", fd, path, (int fd, const char *path, int flags, unsigned mask, struct statx *to),
     fd, SPELLED(path), flags, mask, to)
WRAP(char *, NULL, realpath, "stat", AT_FDCWD, path, (const char *path, char *to), path, to)
WRAP(DIR *, NULL, opendir, "list", AT_FDCWD, path, (const char *path), path)
WRAP(struct dirent64 *, NULL, readdir64, "list", dirfd(folder), "", (DIR * folder), folder)

static int open_in(int fd, const char *path, int flags, va_list rest) {
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    return judge("open", fd, path) == FAIL ? -1 : REAL(openat64)(fd, SPELLED(path), flags, mode);
}

#define OPEN(name, fd, ...)                          \
    int name(__VA_ARGS__, int flags, ...) {          \
        va_list rest;                                \
        va_start(rest, flags);                       \
        int opened = open_in(fd, path, flags, rest); \
        va_end(rest);                                \
        return opened;                               \
    }

OPEN(open, AT_FDCWD, const char *path)
OPEN(open64, AT_FDCWD, const char *path)
OPEN(openat, fd, int fd, const char *path)
OPEN(openat64, fd, int fd, const char *path)

/* Writes at `offset`, or at the file's own position if that is -1. */
static ssize_t write_at(int fd, const struct iovec *pieces, int piece_count, off64_t offset) {
    enum verdict verdict = judge("write", fd, "");
    if (verdict == FAIL) return -1;
    if (verdict == PASS || pieces->iov_len == 0) return pwritev64v2(fd, pieces, piece_count, offset, 0);
    /* Only the first piece: a write may always be short. */
    struct iovec copy = {memcpy(malloc(pieces->iov_len), pieces->iov_base, pieces->iov_len), pieces->iov_len};
    ((char *)copy.iov_base)[at * 7919 % copy.iov_len] ^= 1 << at % 8;
    ssize_t written = pwritev64v2(fd, &copy, 1, offset, 0);
    free(copy.iov_base);
    return written;
}

ssize_t write(int fd, const void *from, size_t len) {
    return write_at(fd, &(struct iovec){(void *)from, len}, 1, -1);
}

ssize_t pwrite64(int fd, const void *from, size_t len, off64_t offset) {
    return write_at(fd, &(struct iovec){(void *)from, len}, 1, offset);
}

ssize_t writev(int fd, const struct iovec *pieces, int piece_count) {
    return write_at(fd, pieces, piece_count, -1);
}

/* As in the kernel, the file is closed even when the call fails. */
int close(int fd) {
    enum verdict verdict = judge("close", fd, "");
    int cause = errno, closed = REAL(close)(fd);
    if (verdict != FAIL) return closed;
    errno = cause;
    return -1;
}

int renameat2(int fd, const char *path, int to_fd, const char *to, unsigned flags) {
    if (flags && strcmp(disk, "plain") == 0) {
        errno = EINVAL;
        return -1;
    }
    return judge("rename", fd, path) == FAIL ? -1 : REAL(renameat2)(fd, path, to_fd, to, flags);
}

int flock(int fd, int how) {
    if (strcmp(disk, "no-flock") == 0) {
        errno = ENOLCK;
        return -1;
    }
    return judge("lock", fd, "") == FAIL ? -1 : REAL(flock)(fd, how);
}

/* Whether NFS would still keep a file in this folder under a hidden name. It then sets errno. */
static int holds_open_file(int fd, const char *name) {
    char folder[2 * PATH_MAX], target[PATH_MAX];
    glob_t links;
    int found = 0;
    if (!count || strcmp(disk, "nfs") != 0 || glob("/proc/[0-9]*/fd/*", 0, NULL, &links) != 0) return 0;
    locate(fd, name, folder);
    strcat(folder, "/");
    for (size_t index = 0; index < links.gl_pathc; index++) {
        ssize_t len = readlink(links.gl_pathv[index], target, sizeof target - 1);
        target[len < 0 ? 0 : len] = 0;
        found |= strncmp(target, folder, strlen(folder)) == 0 && ends_with(target, "(deleted)");
    }
    globfree(&links);
    errno = ENOTEMPTY;
    return found;
}

int rmdir(const char *path) {
    return judge("remove", AT_FDCWD, path) == FAIL || holds_open_file(AT_FDCWD, path) ? -1 : REAL(rmdir)(path);
}

int unlinkat(int fd, const char *path, int flags) {
    int is_held = (flags & AT_REMOVEDIR) && holds_open_file(fd, path);
    return judge("remove", fd, path) == FAIL || is_held ? -1 : REAL(unlinkat)(fd, path, flags);
}
