find_package(CLI11 CONFIG REQUIRED)

dunlin_program(example-hello SOURCES hello.cpp LIBRARIES dunlin::http)
dunlin_program(example-echo SOURCES echo.cpp LIBRARIES dunlin::net)

dunlin_program(dunlin-demo SOURCES demo/main.cpp demo/flags.cpp demo/routes.cpp demo/lab.cpp
               LIBRARIES dunlin::http CLI11::CLI11)
install(TARGETS dunlin-demo)
