# The floor links nothing of dunlin's: it measures what the kernel alone costs.
dunlin_program(dunlin-floor SOURCES peers/floor.cpp LIBRARIES PkgConfig::liburing)

dunlin_program(dunlin-stalls SOURCES programs/stalls.cpp LIBRARIES demo-parts)
dunlin_program(dunlin-parked SOURCES programs/parked.cpp LIBRARIES dunlin::core)
dunlin_program(dunlin-micro SOURCES programs/micro.cpp LIBRARIES dunlin::core)
