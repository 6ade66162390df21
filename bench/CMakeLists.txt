# The floor links nothing of dunlin's: it measures what the kernel alone costs.
add_executable(dunlin-floor peers/floor.cpp)
target_compile_features(dunlin-floor PRIVATE cxx_std_23)
target_link_libraries(dunlin-floor PRIVATE PkgConfig::liburing)
dunlin_warnings(dunlin-floor)
