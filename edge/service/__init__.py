"""The unattended service. Its main process imports no NumPy: measuring is the workers' job."""
