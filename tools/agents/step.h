/* What runs when the program is called by the name cordon-step. */
#pragma once

int step_main(int argc, char **argv);
