// Writes one variable for long enough that a debugger's search through the writes has to be interrupted.
volatile long turns;

int main(void) {
  while (turns < 50000000)
    turns++;
}
