// Scales by the factors of sizes, as `Rescale` in src/op defines it. `lanes` threads share a
// column. They are few, since nearly always each finds a factor of one and ends. THREADS is tuned.

// The exponent of `Rescale::factor`.
FUNCTION int shift_of(real size) {
  if (size > BY_PRECISION(0x1p102f, 0x1p970)) return BY_PRECISION(-26, -54);
  return size > 0 && size < BY_PRECISION(0x1p-76f, 0x1p-800) ? BY_PRECISION(64, 300) : 0;
}

KERNEL(THREADS)
void tessal_rescale(GRID, const i64 members, const i64 lanes, const i64 by_columns,
                    MATRIX(scalar, c), const i64 has_up, MATRIX(const real, up), const i64 has_down,
                    MATRIX(const real, down), const i64 root) {
  const i64 task = BLOCK * THREADS + THREAD, column = task / lanes;
  const i64 member = column / c.cols, j = column - member * c.cols;
  if (member >= members) return;
  for (i64 i = task - column * lanes; i < c.rows; i += lanes) {
    int shift = has_up ? shift_of(MEMBER(up, member)[at(up, i, j)]) : 0;
    if (has_down) shift -= shift_of(MEMBER(down, member)[at(down, i, j)]);
    if (shift == 0 && by_columns) return;
    if (shift == 0 || !is_stored(c, i, j)) continue;
    GLOBAL scalar *element = MEMBER(c, member) + at(c, i, j);
    *element = times(power_of(BIAS + (root ? shift / 2 : shift), false), *element);
  }
}
