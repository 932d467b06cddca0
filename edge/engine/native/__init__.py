"""The native backend: read the graph, lower it to a program, and run that in C++."""
