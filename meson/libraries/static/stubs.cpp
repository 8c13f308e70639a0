// For static builds. The linker sends these calls here (--wrap), so that no library can load the
// node's hwloc plugins or NSS modules, which may not fit the C library linked in.
#include <netdb.h>

#include <cerrno>

// NOLINTBEGIN(readability-identifier-naming): the linker sets these names
extern "C" {
void* __wrap_dlopen(const char* /*file*/, int /*mode*/) { return nullptr; }
int __wrap_getaddrinfo() { return EAI_FAIL; }
void* __wrap_gethostbyname() { return nullptr; }
void* __wrap_getservbyname() { return nullptr; }
int __wrap_getservbyname_r() { return ENOENT; }
int __wrap_getservbyport_r() { return ENOENT; }

// Debian has no static libudev. hwloc calls it only for I/O discovery, which is off.
void* udev_new() { return nullptr; }
void* udev_unref() { return nullptr; }
void* udev_device_new_from_subsystem_sysname() { return nullptr; }
void* udev_device_get_property_value() { return nullptr; }
void* udev_device_unref() { return nullptr; }
}
// NOLINTEND(readability-identifier-naming)
