"""Neural kernels and the neural understudy."""
