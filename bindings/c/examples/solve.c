// Solves a system on the best device: cc solve.c $(pkg-config --cflags --libs tessal)
#include <stdio.h>
#include <stdlib.h>
#include <tessal.h>

static void check(tessal_status status) {
  if (status == TESSAL_OK) return;
  fprintf(stderr, "%s\n", tessal_message());
  exit(1);
}

int main(void) {
  double a[] = {2, 4, 1, 3}, b[] = {4, 10};
  tessal_queue *queue;
  tessal_pivots *pivots;
  tessal_info *info;
  void *device_a, *device_b;
  check(tessal_queue_create(NULL, &queue));
  check(tessal_pivots_create(queue, 2, 1, &pivots));
  check(tessal_info_create(queue, 1, &info));
  check(tessal_malloc(queue, sizeof a, &device_a));
  check(tessal_malloc(queue, sizeof b, &device_b));
  check(tessal_write(queue, device_a, 0, a, sizeof a));
  check(tessal_write(queue, device_b, 0, b, sizeof b));

  check(tessal_gesv(queue, tessal_column_major(TESSAL_F64, device_a, 2, 2, 2), pivots,
                    tessal_vector(TESSAL_F64, device_b, 2, 1), info));
  check(tessal_info_check(queue, info));
  check(tessal_read(queue, device_b, 0, b, sizeof b));
  printf("x = (%g, %g)\n", b[0], b[1]);

  check(tessal_free(queue, device_a));
  check(tessal_free(queue, device_b));
  tessal_info_destroy(info);
  tessal_pivots_destroy(pivots);
  tessal_queue_destroy(queue);
  return !(b[0] == 1 && b[1] == 2);
}
