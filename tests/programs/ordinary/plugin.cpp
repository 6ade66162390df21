// The server loads this with dlopen.

extern "C" int swap_user(int id) {
  thread_local int user = 0;
  const int previous = user;
  user = id;
  return previous;
}
