# The floor links nothing of dunlin's: it measures what the kernel alone costs.
dunlin_program(dunlin-floor SOURCES peers/floor.cpp LIBRARIES PkgConfig::liburing)
