# A user's project, which knows nothing of Heddle.
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(Polynomial LANGUAGES CXX CUDA)

add_executable(polynomial main.cu horner.cu)
set_target_properties(polynomial PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
