// The program that libloaderd spawns as a coordinator. All of its code is in the library beside it.
extern "C" int loaderd_coordinator_main(int argc, char** argv);

int main(int argc, char** argv) { return loaderd_coordinator_main(argc, argv); }
