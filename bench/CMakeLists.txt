# The floor links nothing of dunlin's: it measures what the kernel alone costs.
dunlin_program(dunlin-floor SOURCES peers/floor.cpp LIBRARIES PkgConfig::liburing)

dunlin_program(dunlin-stalls SOURCES programs/stalls.cpp LIBRARIES demo-parts)
dunlin_program(dunlin-routes SOURCES programs/routes.cpp LIBRARIES demo-parts)
dunlin_program(dunlin-typed SOURCES programs/typed.cpp LIBRARIES dunlin::http)
dunlin_program(dunlin-simulation SOURCES programs/simulation.cpp LIBRARIES dunlin::http)
dunlin_program(dunlin-parked SOURCES programs/parked.cpp LIBRARIES dunlin::core)
dunlin_program(dunlin-ordinary SOURCES programs/ordinary.cpp LIBRARIES dunlin::core ${CMAKE_DL_LIBS})
dunlin_program(dunlin-micro SOURCES programs/micro.cpp LIBRARIES dunlin::core)
if(DUNLIN_POSTGRES AND DUNLIN_REDIS)
  dunlin_program(dunlin-stores SOURCES programs/stores.cpp LIBRARIES dunlin::http dunlin::postgres dunlin::redis)
endif()

find_package(CLI11 CONFIG REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS load/*.cpp)
dunlin_program(dunlin-load SOURCES ${sources} LIBRARIES dunlin::http CLI11::CLI11 PkgConfig::libnghttp2)
target_include_directories(dunlin-load PRIVATE ../examples)
dunlin_inline_freely(dunlin-load)
