# A project of its own, which the tests build against the installed client.
cmake_minimum_required(VERSION 3.24)
project(consumer C CXX)

find_package(tileplan 0.1 REQUIRED)
add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE tileplan::client)
