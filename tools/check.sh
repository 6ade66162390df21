# shellcheck shell=bash
# The steps of ./dev check.

# CI runs these after ./dev test. Each quick- step is a part of the step of that name.
readonly quick_steps=(format lint layering manual reference quick-package quick-soak scale budgets quick-asan quick-tsan)
readonly all_steps=(format lint layering manual reference models scale budgets soak asan tsan lto shared clang package
  manifests arm64)
readonly every_test='^batch|^programs|^api|^stores|^simulation'

# check [STEP...]
check() {
  local step
  case ${1:-} in
    '') set -- "${all_steps[@]}" ;;
    quick) set -- "${quick_steps[@]}" ;;
  esac
  for step; do
    say "checking: $step"
    timed "$step" check_step "$step"
  done
}

# delivery_test NAME [ARGUMENT...]
delivery_test() {
  DUNLIN_BUILD=$PWD/build/release PYTHONPATH=tests/programs python3 -B "tests/delivery/test_$1.py" --verbose "${@:2}"
}

# The same, in a network namespace of its own.
isolated_delivery_test() {
  DUNLIN_BUILD=$PWD/build/release PYTHONPATH=tests/programs \
    tools/isolate.sh python3 -B "tests/delivery/test_$1.py" --verbose
}

check_step() {
  case $1 in
    format)
      need_format_tools
      sources '*.cpp' '*.hpp' | xargs -0 clang-format-19 --dry-run --Werror
      ruff format --quiet --diff
      biome format
      ;;
    lint)
      need_lint_tools
      sources dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources
      ruff check --quiet
      biome lint --error-on-warnings
      actionlint
      mypy
      # Before version 22, clang-tidy spends most of its time on the standard headers.
      build tidy echo-protocol-stubs trial-protocol-stubs interop-protocol-stubs >/dev/null
      run-clang-tidy-22 -quiet -p build/tidy -j "$(nproc)" '^(?!.*\.pb\.cc$)' 2>&1 |
        { grep -Ev '^(\[ *[0-9]+/[0-9]+\]|[0-9]+ warnings? generated|$)' || true; }
      ;;
    layering)
      need_packages python3
      python3 tests/layering.py
      ;;
    manual)
      need_packages python3
      python3 tools/manual.py
      python3 tools/figures.py
      ;;
    reference) reference ;;
    arm64) check_arm64 ;;
    models)
      need_packages gcc spin
      tests/models/check.sh
      ;;
    scale) for run in hold websockets; do c1m "$run" --connections 30000 --rate 2000 --seconds 5; done ;;
    budgets)
      need_packages python3 valgrind
      build release dunlin-demo
      python3 -B -m bench.harness.budgets
      ;;
    soak) soak ;;
    quick-soak) soak 15 ;;
    asan | tsan) run_tests "$1" "$every_test" ;;
    quick-builds)
      need_clang
      for preset in quick-asan quick-tsan; do build "$preset" dunlin-tests dunlin-demo dunlin-store-tests; done
      ;;
    # Each case runs once under each, and on a different poller. TSan sees no race on one P.
    quick-asan)
      need_clang
      run_tests "$1" '^batch.(Unit|[0-2]/io_uring/1|[3-5]/epoll/2)|test_demo/io_uring|^stores.(postgres/epoll|valkey)' \
        dunlin-tests dunlin-demo dunlin-store-tests
      ;;
    quick-tsan)
      need_clang
      run_tests "$1" '^batch.(Unit|[0-2]/epoll/8|[3-5]/io_uring/2)|test_demo/epoll|test_hubs/epoll|^stores.(postgres/io_uring|redis/epoll)' \
        dunlin-tests dunlin-demo dunlin-store-tests test-hubs
      ;;
    lto | shared) run_tests "$1" '^batch.(Unit|.*/2)|test_ordinary' ;;
    clang)
      need_clang
      run_tests clang '^batch.(Unit|.*/2)|^api|test_ordinary'
      # Each public header compiles alone.
      sources '*/include/dunlin/*.hpp' ':!*/detail/*' | xargs -0 -P "$(nproc)" -I {} \
        g++ -std=c++23 -fsyntax-only -Icore/include -Inet/include -Ihttp/include -Ihttp/grpc/include \
        -Inet/postgres/include -Inet/redis/include -include {} -x c++ /dev/null
      ;;
    package)
      need_packages git postgresql libjemalloc-dev
      package
      build shared dunlin_grpc protoc-gen-dunlin dunlin_postgres dunlin_redis
      delivery_test package
      ;;
    quick-package)
      package
      delivery_test package -k test_from_the_files_of_the_deb
      ;;
    manifests)
      need_manifest_tools
      isolated_delivery_test manifests
      ;;
    image)
      need_image_tools
      build release dunlin-load
      tests/delivery/build_images.sh
      isolated_delivery_test image
      ;;
    fresh) for root in bookworm trixie conda; do tests/delivery/fresh.sh "$root"; done ;;
    *) die "\"$1\" is not a step of check; ./dev help lists them" ;;
  esac
}
