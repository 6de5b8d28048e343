// Keeps the JIT busy: hot numeric code, calls that see several shapes, and much short-lived garbage.
class Square {
  constructor(side) { this.side = side; }
  area() { return this.side * this.side; }
}
class Disc {
  constructor(radius) { this.radius = radius; }
  area() { return Math.PI * this.radius * this.radius; }
}

function hash(x) {
  for (let i = 0; i < 20; i++) x = Math.imul(x ^ (x >>> 15), 0x2c1b3c6d) + i;
  return x >>> 0;
}

const counts = new Map();
let total = 0;
for (let round = 0; round < 5000; round++) {
  const shapes = Array.from({ length: 1000 }, (_, i) => {
    const size = hash(round * 1000 + i) % 100;
    return size % 3 ? new Square(size) : new Disc(size);
  });
  const areas = shapes.map((shape) => shape.area()).filter((area) => area > 10);
  total += areas.reduce((sum, area) => sum + area, 0);
  const key = `size ${areas.length}`;
  counts.set(key, (counts.get(key) ?? 0) + 1);
}
console.log(Math.round(total), counts.size);
