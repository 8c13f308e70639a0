// The archives of elfutils 0.192, as in Debian 13, call these five functions and do not define them. Each is
// the C library's function of that name, on a tree that begins with its root. The stack helper has one
// thread, so the tree's lock is left alone.
#include <elfutils/version.h>
#include <search.h>

#if _ELFUTILS_PREREQ(0, 192) && !_ELFUTILS_PREREQ(0, 194)
using Comparison = int (*)(const void*, const void*);

// They are weak, in case a distribution has mended its archives.
extern "C" {
[[gnu::weak]] void eu_search_tree_init(void** root) { *root = nullptr; }
[[gnu::weak]] void eu_search_tree_fini(void** root, void (*release)(void*)) { tdestroy(*root, release); }
[[gnu::weak]] void* eu_tsearch(const void* key, void** root, Comparison by) { return tsearch(key, root, by); }
[[gnu::weak]] void* eu_tfind(const void* key, void** root, Comparison by) { return tfind(key, root, by); }
[[gnu::weak]] void* eu_tdelete(const void* key, void** root, Comparison by) { return tdelete(key, root, by); }
}
#endif
