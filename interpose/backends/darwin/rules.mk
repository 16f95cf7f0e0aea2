# A program for the other processor, as under Rosetta, aborts if the library has no slice for it.
HOOK_ARCHITECTURES ?= -arch arm64 -arch x86_64
