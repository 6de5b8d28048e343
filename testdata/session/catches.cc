// Throws and system calls to catch.
#include <stdexcept>
#include <unistd.h>

namespace { struct Own {}; }

int main() {
    getppid();
    if (write(1, "first\n", 6) < 0) return 1; // @first
    try {
        try {
            throw std::out_of_range("far"); // @throw
        } catch (...) {
            throw;
        }
    } catch (const std::exception &) {
    }
    try { throw Own{}; } catch (Own) {}
    if (write(1, "second\n", 7) < 0) return 1;
    getppid();
}
