/** A line that leaves one card's right side and enters another's left, with rounded corners. */
export function elbow(x1: number, y1: number, x2: number, y2: number) {
  if (y1 === y2) return `M${x1} ${y1}H${x2}`;
  const middle = x2 - 16;
  const bend = Math.sign(y2 - y1) * 8;
  return `M${x1} ${y1}H${middle - 8}q8 0 8 ${bend}V${y2 - bend}q0 ${bend} 8 ${bend}H${x2}`;
}
