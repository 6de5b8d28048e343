// AddressSanitizer moves an argument whose address is taken, and has functions named add of its own.
// flags: -O0 -fsanitize=address
void use(int *p) {}

int add(int count, int price) {
  use(&count);
  return count * price;
}

int main(void) { return add(3, 7) != 21; }
