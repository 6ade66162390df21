// A P's run queue and its `next_` slot (sched/run_queue.hpp, processor.hpp, processor.cpp and find_work.cpp), with an
// owner and two thieves. Each atomic access is one step.
//
// Checks that a goroutine is taken exactly once each time that it is made runnable: by the owner, by a thief, or by a
// spill to the global queue. A thief can meet the same pointer in `next_` twice, as it can in the C++.
//
// Leaves out:
//   - memory orders: every store is seen at once, since the queue needs only release and acquire, and no full fence;
//   - indexes beyond LAST_TAIL, and so their wrap at 32 bits;
//   - where a goroutine goes once it is taken: the thief's own queue, or the global one, which has a lock;
//   - the grace period in steal_next, which only makes a thief give up.

// Planted bugs, chosen with -DBUG=n.
#ifndef BUG
#define BUG 0
#endif
#define BUG_POP_STORES_HEAD 1
#define BUG_SLOTS_READ_AFTER_SWAP 2
#define BUG_PUSH_NEXT_STORES 3
#define BUG_SIZE_NOT_CHECKED 4

#define CAPACITY 4
#define THIEVES 2
#ifndef LAST_TAIL
#define LAST_TAIL 6  // pushes onto the ring: enough to fill it, spill, and reuse two slots
#endif

#define NULL 0  // goroutines are numbered from 1
#define slot(index) slots_[(index) % CAPACITY]

byte head_;
byte tail_;
byte slots_[CAPACITY];
byte next_;

// The model's own record: a bit for each goroutine that has been made runnable and not yet taken.
int runnable;
#define is_runnable(goroutine) (runnable & (1 << goroutine))

inline make_runnable(goroutine) {
  d_step {
    goroutine = 1;
    do
    :: is_runnable(goroutine) -> goroutine++
    :: else -> break
    od;
    runnable = runnable | (1 << goroutine)
  }
}

inline take(goroutine) {
  assert(is_runnable(goroutine));
  runnable = runnable & ~(1 << goroutine);
  goroutine = NULL
}

// The ring never compares goroutines, so each is renamed for its index as it goes in. Otherwise the search would try
// every order of their names.
#define name_at(index) (8 + (index))

inline rename_into_ring(goroutine) {
  take(goroutine);
  runnable = runnable | (1 << name_at(tail_));
  slot(tail_) = name_at(tail_)
}

// Dead values would make equal states look different, and multiply the search.
inline forget() {
  head = 0;
  size = 0;
  i = 0;
  batch[0] = NULL;
  batch[1] = NULL
}

#define HALF (size - size / 2)

inline read_batch() {
  d_step { assert(HALF <= CAPACITY / 2); batch[0] = slot(head) };
  if
  :: HALF == 2 -> batch[1] = slot(head + 1)
  :: else
  fi
}

inline take_batch() {
  for (i : 0 .. HALF - 1) {
    take(batch[i])
  };
  forget()
}

// RunQueue::take_half
inline take_half() {
  do
  :: d_step { forget(); head = head_ };
     size = tail_ - head;
     if
     :: atomic { size == 0 -> forget(); break }
     :: size > CAPACITY && BUG != BUG_SIZE_NOT_CHECKED
     :: else ->
#if BUG == BUG_SLOTS_READ_AFTER_SWAP
        if
        :: atomic { head_ == head -> head_ = head + HALF };
           read_batch();
           atomic { take_batch(); break }
        :: else
        fi
#else
        read_batch();
        if
        :: atomic { head_ == head -> head_ = head + HALF; take_batch(); break }
        :: else
        fi
#endif
     fi
  od
}

// Processor::push, with RunQueue::push and Processor::spill. Only the owner writes `tail_`, so its own loads of it
// need no step of their own.
inline push(goroutine) {
  do
  :: tail_ - head_ == CAPACITY -> take_half()
  :: else -> break
  od;
  atomic { rename_into_ring(goroutine) };
  tail_++
}

// RunQueue::pop
inline pop(goroutine) {
  head = head_;
  do
  :: atomic { head == tail_ -> head = 0; break }
  :: else ->
     goroutine = slot(head);
     if
     :: atomic { head_ == head || BUG == BUG_POP_STORES_HEAD -> head_ = head + 1; take(goroutine); head = 0; break }
     :: d_step { head = head_; goroutine = NULL }  // a weak swap may fail for no reason
     fi
  od
}

// Processor::push_next
inline push_next(goroutine) {
  if
  :: next_ == NULL ->
     d_step { next_ = goroutine; goroutine = NULL }
  :: else ->
#if BUG == BUG_PUSH_NEXT_STORES
     displaced = next_;
     d_step { next_ = goroutine; goroutine = NULL };
#else
     d_step { displaced = next_; next_ = goroutine; goroutine = NULL };
#endif
     if
     :: displaced != NULL -> push(displaced)
     :: else
     fi
  fi
}

// Processor::pop_local
inline pop_local(goroutine) {
  if
  :: next_ != NULL -> d_step { goroutine = next_; next_ = NULL }
  :: else
  fi;
  if
  :: d_step { goroutine != NULL -> take(goroutine) }
  :: else -> pop(goroutine)
  fi
}

// Processor::steal_next
inline steal_next(goroutine) {
  goroutine = next_;
  if
  :: d_step { goroutine != NULL && next_ == goroutine -> next_ = NULL; take(goroutine) }
  :: else -> goroutine = NULL
  fi
}

active proctype owner() {
  byte head, size, i, batch[CAPACITY / 2];
  byte g, displaced;

  // Without `true`, an `else` that begins an inline would wait for the other choices here to be closed.
  do
  :: d_step { next_ == NULL && head_ == tail_ -> assert(runnable == 0) }  // none has been lost
  :: atomic { tail_ < LAST_TAIL -> make_runnable(g) };
     if
     :: true -> push(g)
     :: true -> push_next(g)
     fi
  :: true -> pop_local(g)
  od
}

active [THIEVES] proctype thief() {
  byte head, size, i, batch[CAPACITY / 2];
  byte g;

  do
  :: take_half()
  :: steal_next(g)
  od
}
