program arrays
  integer :: plain(3), table(2,3), centred(-1:1)
  integer, allocatable :: grown(:)
  plain = [1, 2, 3]
  table = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  centred = [10, 20, 30]
  grown = plain
  print *, plain, table, centred, grown
end program
