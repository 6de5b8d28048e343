// Functions for a debugger to call.
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <mutex>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

struct Point { int x; double y; };
struct Big { long a, b, c; };
struct Named { virtual const char *name() const { return "named"; } long tag = 1; };
struct Shape { virtual long area() const = 0; long twice() const { return 2 * area(); } static int sides() { return 4; } };
struct Box : Named, Shape {
    long w = 6, h = 7;
    long area() const override { return w * h; }
    long grow(long by) { return w += by; } // @method
    int size() { return 77; }
};
struct Counted { int copies = 0; Counted() {} Counted(const Counted &c) : copies(c.copies + 1) {} };
namespace geo { int scale(int n) { return n * 10; } }

int counter, *twin, *other;
std::mutex held;
int bump(int by) { printf("bumped by %d\n", by); return counter += by; }
int kind(int) { return 1; }
int kind(double) { return 2; }
int kind(const char *) { return 3; }
int kind(const Shape *) { return 4; }
int wide(long) { return 1; }
int wide(unsigned long) { return 2; }
double many(char a, short b, int c, long d, int e, int f, int g, float h, Point p, Big q, long double r, __int128 s) {
    return a + b + c + d + e + f + g + h + p.x + p.y + q.c + r + s;
}
long total(int n, ...) { va_list v; va_start(v, n); long t = 0; while (n--) t += va_arg(v, double); va_end(v); return t; }
Point mirror(Point p) { return {-p.x, -p.y}; }
Big spread(long n) { return {n, n + 1, n + 2}; }
long double third(long double x) { return x / 4; }
std::string shout(std::string s) { return s += " and a good deal more!"; }
size_t length(const std::string &s) { return s.size() + 100; }
int copies(Counted c) { return c.copies; }
int &same(int &n) { return n; }
long sum(const std::vector<int> &v) { long t = 0; for (int n : v) t += n; return t; }
long hoard(long n) { char *p = (char *)malloc(n); memset(p, 1, n); p = (char *)realloc(p, 2 * n); long last = p[n - 1]; free(p); return last; }
int create(const char *path) { return open(path, O_CREAT | O_WRONLY, 0600); }
int poke() { *twin = 9; return *other; }
int deface() { *(volatile char *)"constant" = 0; return 0; }
int divide(int a, int b) { return a / b; }
int descend(int n) { return descend(n + 1) + 1; }
int lock() { held.lock(); return 0; }
int spin() { for (;;) counter++; }
int throws() { throw std::runtime_error("no luck"); }
int catches() { try { return throws(); } catch (const std::exception &) { return 5; } }

int main() {
    int fd = memfd_create("twice", 0);
    if (ftruncate(fd, 4096)) return 1;
    twin = (int *)mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    other = (int *)mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    std::thread([] { held.lock(); }).join();
    Box box;
    Shape *shape = &box;
    Point point{1, 2.5};
    Big big{1, 2, 3};
    Counted counted;
    std::string text = "hello";
    std::vector<int> numbers{1, 2, 3};
    int (*pointer)(int) = geo::scale;
    printf("pending");
    box.grow(shape->twice() * Shape::sides() * box.size() * numbers.at(0) * copies(counted) * 0); // @stop
    return counter + *other; // @end
}
