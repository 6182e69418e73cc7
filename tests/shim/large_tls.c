// As much static thread-local storage as jemalloc has.
__attribute__((tls_model("initial-exec"))) static __thread volatile int storage[700];

__attribute__((constructor)) static void use(void) { storage[0] = 1; }
