// Who holds a P (sched/lease.hpp, with Machine::enter_runtime, leave_runtime, offer, take_offer and retake). Ms pass
// in and out of the runtime and give the P to each other without end, while the monitor tries to retake it; so the P
// can leave its holder and come back within one challenge. Each atomic access is one step.
//
// Checks that two threads never use the P at once, and that the P is never lost. A lost P leaves every M waiting for
// an offer, which is an invalid end state.
//
// Every thread has a store buffer, as on x86: its stores reach memory late but in order, and it reads its own at once.
// A locked instruction drains the thread's own buffer, the heavy fence drains them all, and the light fence does
// nothing.
//
// Leaves out:
//   - reordering that x86 does not do, which the releases and acquires forbid;
//   - the MachinePool: an M with no P is simply *spare*, whether it is listed there or waits with a pinned goroutine;
//   - the futex behind `wakeup_`, requests for preemption, and any second P;
//   - more than DEPTH stores waiting in one buffer.

// Planted bugs, chosen with -DBUG=n.
#ifndef BUG
#define BUG 0
#endif
#define BUG_NO_HEAVY_FENCE 1
#define BUG_RETAKE_STORES 2
#define BUG_WITHDRAWAL_STORES 3
#define BUG_DEFEND_STORES 4
#define BUG_DEFEND_MISSES_WITHDRAWAL 5

// The Ms are threads 0 and 1.
#define MACHINES 2
#define MONITOR MACHINES
#define THREADS (MACHINES + 1)
#define me _pid

// Addresses.
#define WORD 0
#define IN_RUNTIME(machine) (1 + machine)
#define OFFERED(machine) (1 + MACHINES + machine)
#define ADDRESSES (1 + 2 * MACHINES)

// Values of WORD.
#define NOBODY 0
#define CHALLENGED 1
#define word_of(machine) (2 * (machine + 1))
#define holder_in(word) (word / 2 - 1)

// Memory, and the store buffers.

#define DEPTH 3

typedef StoreBuffer {
  byte length;
  byte address[DEPTH];  // the oldest is first
  byte value[DEPTH]
};

byte memory[ADDRESSES];
StoreBuffer buffers[THREADS];
hidden byte entry;

#define buffered_or(index, where, otherwise) \
  (buffers[me].length > index && buffers[me].address[index] == where -> buffers[me].value[index] : otherwise)
#define load(where) buffered_or(2, where, buffered_or(1, where, buffered_or(0, where, memory[where])))
#define drained(thread) (buffers[thread].length == 0)

inline store(where, what) {
  d_step {
    buffers[me].length < DEPTH;
    buffers[me].address[buffers[me].length] = where;
    buffers[me].value[buffers[me].length] = what;
    buffers[me].length++
  }
}

inline write_back(thread) {
  d_step {
    !drained(thread);
    memory[buffers[thread].address[0]] = buffers[thread].value[0];
    for (entry : 1 .. DEPTH - 1) {
      buffers[thread].address[entry - 1] = buffers[thread].address[entry];
      buffers[thread].value[entry - 1] = buffers[thread].value[entry]
    };
    buffers[thread].address[DEPTH - 1] = 0;
    buffers[thread].value[DEPTH - 1] = 0;
    buffers[thread].length--
  }
}

// Leaves what it found in the caller's `word`.
inline compare_exchange(expected, desired) {
  d_step {
    drained(me);
    word = memory[WORD];
    memory[WORD] = (word == (expected) -> (desired) : word)
  }
}

// The kernel interrupts one CPU after another, so the buffers need never be empty together.
inline heavy_fence() {
#if BUG != BUG_NO_HEAVY_FENCE
  drained(0);
  drained(1)
#else
  skip
#endif
}

// The model's own record of who relies on having the P.

byte users;

inline start_using() {
  atomic { users++; assert(users == 1) }
}

inline stop_using() {
  users--
}

// The protocol.

bool spare[MACHINES];

// Machine::offer, to any M that is spare.
inline offer() {
  if
  :: d_step { spare[0] -> spare[0] = false; other = 0 }
  :: d_step { spare[1] -> spare[1] = false; other = 1 }
  fi;
  stop_using();
  store(WORD, word_of(other));
  atomic { store(OFFERED(other), true); other = 0 }
}

inline take_offer() {
  d_step { drained(me) && memory[OFFERED(me)] -> memory[OFFERED(me)] = false }
}

// Lease::defend
inline defend(kept) {
  word = load(WORD);
  if
  :: word == word_of(me) -> kept = true
#if BUG == BUG_DEFEND_STORES
  :: word == (word_of(me) | CHALLENGED) -> store(WORD, word_of(me)); kept = true
#endif
  :: else ->
     compare_exchange(word_of(me) | CHALLENGED, word_of(me));
     kept = word == (word_of(me) | CHALLENGED) || (word == word_of(me) && BUG != BUG_DEFEND_MISSES_WITHDRAWAL)
  fi;
  word = 0
}

inline enter_runtime(kept) {
  store(IN_RUNTIME(me), true);
  defend(kept)
}

inline leave_runtime() {
  store(IN_RUNTIME(me), false)
}

// Lease::retake
inline retake(holder, taken) {
  compare_exchange(word_of(holder), word_of(holder) | CHALLENGED);
  if
  :: word == word_of(holder) ->
     if
     :: true -> heavy_fence(); absent = !load(IN_RUNTIME(holder))
     :: absent = false  // the kernel refuses the fence
     fi;
     if
     :: BUG == BUG_RETAKE_STORES && absent -> store(WORD, NOBODY); taken = true
     :: BUG == BUG_WITHDRAWAL_STORES && !absent -> store(WORD, word_of(holder))
     :: else ->
        compare_exchange(word_of(holder) | CHALLENGED, (absent -> NOBODY : word_of(holder)));
        taken = word == (word_of(holder) | CHALLENGED) && absent
     fi
  :: else
  fi
}

active [MACHINES] proctype machine() {
  byte word, other;
  bool kept;

  memory[IN_RUNTIME(me)] = true;
waiting:
  atomic { drained(me) -> spare[me] = true };  // under the pool's mutex
  take_offer();
with_processor:
  start_using();
  if
  :: offer(); goto without_processor
  :: stop_using()
  fi;
user_code:
  leave_runtime();
  enter_runtime(kept);
  if
  :: kept -> kept = false; goto with_processor
  :: else
  fi;
without_processor:
  if
  :: true -> goto waiting
  :: true -> goto user_code  // Machine::on_interrupt lets a thread go on with a P that is no longer its own
  fi
}

active proctype monitor() {
  byte word, other, holder;
  bool absent, taken;

  // It stands in for the thread that starts the runtime.
  start_using();
  offer();
  do
  :: d_step { load(WORD) != NOBODY -> holder = holder_in(load(WORD)) };
     retake(holder, taken);
     if
     :: taken -> start_using(); offer()
     :: else
     fi;
     d_step { word = 0; holder = 0; absent = false; taken = false }
  :: break  // a lost P shows as an end state only if the monitor can stop
  od
}

active proctype hardware() {
end:
  do
  :: write_back(0)
  :: write_back(1)
  :: write_back(MONITOR)
  od
}
