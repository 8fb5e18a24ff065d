! Solves a positive definite system in Fortran's own arrays: gfortran solve.f90 $(pkg-config --libs tessal)
program solve
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: f64 = 2, lower = 1, invalid_argument = 1
  type, bind(c) :: matrix
    type(c_ptr) :: data
    integer(c_int32_t) :: type, flags
    integer(c_int64_t) :: rows, cols, row_stride, col_stride, offset = 0, count = 1, batch_stride = 0
    type(c_ptr) :: pointers = c_null_ptr
  end type

  interface
    integer(c_int32_t) function tessal_queue_create(device, queue) bind(c)
      import
      character(kind=c_char) :: device(*)
      type(c_ptr) :: queue
    end function
    integer(c_int32_t) function tessal_info_create(queue, count, info) bind(c)
      import
      type(c_ptr), value :: queue
      integer(c_int64_t), value :: count
      type(c_ptr) :: info
    end function
    integer(c_int32_t) function tessal_posv(queue, a, b, info) bind(c)
      import
      type(c_ptr), value :: queue, info
      type(matrix), value :: a, b
    end function
    integer(c_int32_t) function tessal_info_check(queue, info) bind(c)
      import
      type(c_ptr), value :: queue, info
    end function
    type(c_ptr) function tessal_message() bind(c)
      import
    end function
    subroutine puts(text) bind(c)
      import
      type(c_ptr), value :: text
    end subroutine
  end interface

  real(c_double), target, volatile :: a(2, 2) = reshape([4, 2, 2, 10], [2, 2]), b(2) = [8, 22]
  type(c_ptr) :: queue, info
  type(matrix) :: triangle

  call check(tessal_queue_create("cpu" // c_null_char, queue))
  call check(tessal_info_create(queue, 1_c_int64_t, info))
  triangle = matrix(c_loc(a), f64, lower, 2, 2, 1, 2)

  ! A wrong shape is refused, with a message.
  if (tessal_posv(queue, triangle, matrix(c_loc(b), f64, 0, 1, 1, 1, 1), info) /= invalid_argument) error stop
  call puts(tessal_message())

  call check(tessal_posv(queue, triangle, matrix(c_loc(b), f64, 0, 2, 1, 1, 2), info))
  call check(tessal_info_check(queue, info))
  print *, "x =", b
  if (maxval(abs(b - [1, 2])) > 1d-14) error stop

contains

  subroutine check(status)
    integer(c_int32_t), intent(in) :: status
    if (status == 0) return
    call puts(tessal_message())
    error stop
  end subroutine
end program
