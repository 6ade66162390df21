// How Ps go to sleep and are woken (sched/idle_set.hpp and idle_set.cpp, with Processor::find_work and
// Processor::idle). Goroutines, and a thread outside the runtime, add work at any moment. A goroutine may keep its P
// for ever, so work that it adds must be found by another. Each atomic access of the IdleSet is one step.
//
// Checks, whenever everything has come to rest, that no work is queued while a P sleeps, that no P counts as a
// spinner, and that the list of sleepers holds exactly the Ps that sleep.
//
// The two stores that the full fences are there for, adding work and joining the sleepers, wait in a store buffer as
// on x86: later loads overtake them, and a locked instruction or a fence drains them. Other stores are seen at once.
//
// Leaves out:
//   - the inside of a queue, which run_queue.pml checks: here a ring and its `next_` slot are one count;
//   - the order of a thief's visits: it robs any victim, or misses them all, which covers every order;
//   - the queue of preempted goroutines, which is announced and looked at again just as the global queue is;
//   - goroutines that timers and I/O make runnable, though either may end a sleep; and shutdown;
//   - progress: Ps that spin for ever are not reported.

// Planted bugs, chosen with -DBUG=n.
#ifndef BUG
#define BUG 0
#endif
#define BUG_NO_FENCE_IN_ANNOUNCE 1
#define BUG_NO_FENCE_IN_JOIN 2
#define BUG_NO_SECOND_LOOK_AT_PROCS 3
#define BUG_SPINNER_WAKES_NOBODY 4
#define BUG_WAKE_STORES_SPINNING 5

// Three Ps with everything else are too many states for a quick search, so there are two casts.
#ifdef THREE_PROCS
#define PROCS 3
#define WORK 2  // goroutines added in all
#define OUTSIDERS 0
#define TIMERS false
#else
#define PROCS 2
#define WORK 3
#define OUTSIDERS 1
#define TIMERS true
#endif

// Threads and queues share their numbers: first the Ps', then the outside thread and the global queue.
#define me _pid
#define GLOBAL PROCS

byte queued[PROCS + 1];
byte work_to_add = WORK;

byte spinning_;
byte asleep_;
bool lock_;
byte sleepers_[PROCS];  // lock_
byte sleeper_count;     // lock_

bool signalled[PROCS];  // each netpoller's eventfd
byte blocked;           // the model's own count of the Ps that wait for it

// The store buffers. These helpers are parts of their caller's step.

byte buffered_work[PROCS + 1];  // for the thread's own queue
bool buffered_join[PROCS + 1];  // `asleep_`, and the unlock behind it

inline drain(thread) {
  queued[thread] = queued[thread] + buffered_work[thread];
  buffered_work[thread] = 0;
  if
  :: buffered_join[thread] -> asleep_ = sleeper_count; lock_ = false; buffered_join[thread] = false
  :: else
  fi
}

inline full_fence() {
  drain(me)
}

inline fetch_add(word, amount) {
  drain(me);
  word = word + amount
}

// A thread sees its own stores at once.
#define has_local_work (queued[me] + buffered_work[me] > 0)

// IdleSet. Taking a lock, or passing a fence, shares a step with the access after it, and unlocking with the one
// before it. That hides no behaviour, and keeps the search small.

inline lock() {
  !lock_ || buffered_join[me];
  drain(me);
  lock_ = true
}

inline wake_one() {
  do
  :: atomic {
       lock();
       if
       :: sleeper_count > 0 && (spinning_ == 0 || BUG == BUG_WAKE_STORES_SPINNING) -> spinning_ = 1
       :: else -> lock_ = false; break
       fi
     };
     d_step {
       sleeper_count--;
       n = sleepers_[sleeper_count];
       sleepers_[sleeper_count] = 0;
       asleep_ = sleeper_count;
       lock_ = false
     };
     atomic { signalled[n] = true; n = 0; break }
  od
}

inline announce_work() {
  do
  :: atomic {
#if BUG != BUG_NO_FENCE_IN_ANNOUNCE
       full_fence();
#endif
       if
       :: asleep_ == 0 -> break
       :: else
       fi
     };
     if
     :: spinning_ == 0 -> wake_one(); break
     :: else -> break
     fi
  od
}

inline start_spinning() {
  fetch_add(spinning_, 1);
  spinning = true
}

inline try_start_spinning() {
  n = PROCS - asleep_;
  if
  :: d_step { 2 * spinning_ < n -> n = 0 }; d_step { start_spinning() }
  :: d_step { 2 * spinning_ >= n -> n = 0 }
  fi
}

inline stop_spinning() {
  d_step { spinning -> fetch_add(spinning_, -1); spinning = false };
#if BUG != BUG_SPINNER_WAKES_NOBODY
  announce_work()
#endif
}

// The fence that ends it is in `idle`, where it shares a step with the next load.
inline join() {
  d_step {
    lock();
    signalled[me] = false;  // at worst, the P has just polled, and swallowed any earlier wake-up
    sleepers_[sleeper_count] = me;
    sleeper_count++;
    buffered_join[me] = true
  };
  if
  :: d_step { spinning -> fetch_add(spinning_, -1); spinning = false }
  :: else
  fi
}

// Sets `spinning` if the P is no longer listed, and so was woken.
inline leave() {
  d_step {
    lock();
    spinning = true;
    for (n : 0 .. sleeper_count - 1) {
      if
      :: !spinning -> sleepers_[n - 1] = sleepers_[n]
      :: else -> spinning = (sleepers_[n] != me)
      fi
    };
    if
    :: !spinning -> sleeper_count--; sleepers_[sleeper_count] = 0
    :: else
    fi;
    n = 0;
    asleep_ = sleeper_count;
    lock_ = false;
    signalled[me] = false
  }
}

// Processor.

inline add_work() {
  d_step { work_to_add > 0 -> work_to_add--; buffered_work[me]++ };
  announce_work()
}

// Until the store drains, the goroutines are in no queue that another P can see.
inline move(count, queue) {
  drain(me);
  buffered_work[me] = count;
  queued[queue] = queued[queue] - buffered_work[me]
}

#define FAIR_SHARE (queued[GLOBAL] / PROCS + 1)

// With push_batch, which announces what the P cannot run at once.
inline take_from_global() {
  if
  :: d_step { queued[GLOBAL] > 0 && FAIR_SHARE == 1 -> move(1, GLOBAL) }
  :: d_step { FAIR_SHARE > 1 -> move(FAIR_SHARE, GLOBAL) }; announce_work()
  fi
}

#define neighbour(distance) ((me + distance) % PROCS)

// Processor::steal, when it succeeds.
inline rob(victim) {
  d_step { victim != me && queued[victim] > 0 -> move((queued[victim] + 1) / 2, victim) }
}

inline wait_for_events() {
  if
  :: blocked++;
end_asleep:
     d_step { signalled[me] -> signalled[me] = false; blocked-- }
  :: TIMERS  // or I/O: the sleep ends with no wake-up
  fi
}

inline idle() {
  join();
  d_step {
#if BUG != BUG_NO_FENCE_IN_JOIN
    full_fence();
#endif
    work_exists = queued[GLOBAL] > 0
  };
  do
  :: d_step {
       n < PROCS && !work_exists;
       work_exists = queued[n] > 0 && BUG != BUG_NO_SECOND_LOOK_AT_PROCS;
       n = (work_exists -> 0 : n + 1)
     }
  :: atomic { n == PROCS -> n = 0 }; wait_for_events(); break
  :: work_exists -> break
  od;
  leave();
  if
  :: d_step { work_exists && !spinning -> start_spinning(); work_exists = false }
  :: else -> work_exists = false
  fi
}

inline find_work() {
  do
  :: atomic { has_local_work -> drain(me); queued[me]--; break }  // pop_local
  :: else ->
     if
     :: take_from_global()
     :: queued[GLOBAL] == 0 ->
        if
        :: !spinning -> try_start_spinning()
        :: else
        fi;
        if
        :: spinning ->
           if
           :: rob(neighbour(1))
           :: rob(neighbour(2))
           :: skip  // too fresh: it naps, and stays a spinner
           :: goto nothing_there
           fi
        :: else ->
nothing_there:
           idle()
        fi
     fi
  od;
  if
  :: stop_spinning()
  :: !spinning
  fi
}

active [PROCS] proctype processor() {
  bool spinning, work_exists;
  byte n;

  // The first P starts with the main goroutine.
  if
  :: me == 0 -> goto running
  :: else
  fi;
parked:
  find_work();
running:
  do
  :: add_work()
  :: goto parked
  :: break  // the goroutine keeps the P for ever
  od
}

// Scheduler::inject
active [OUTSIDERS] proctype outsider() {
  byte n;

end:
  do
  :: add_work()
  od
}

// Either cast has three threads.
active proctype hardware() {
end:
  do
  :: d_step { buffered_work[0] > 0 || buffered_join[0] -> drain(0) }
  :: d_step { buffered_work[1] > 0 || buffered_join[1] -> drain(1) }
  :: d_step { buffered_work[2] > 0 || buffered_join[2] -> drain(2) }
  od
}

active proctype at_rest() {
  byte n;

  atomic {
    timeout;
    assert(spinning_ == 0);
    assert(asleep_ == blocked);
    for (n : 0 .. GLOBAL) {
      assert(queued[n] == 0 || blocked == 0)
    }
  }
}
