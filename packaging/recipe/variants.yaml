torch: [cpu, cuda]
cxx_compiler: [gxx]
cxx_compiler_version: ["15"]
c_stdlib: [sysroot]
# The oldest glibc that the packages run on: that of RHEL 8, which many GPU servers have.
c_stdlib_version: ["2.28"]
