/* Finds the workspace's git directories, and all else that git would run code from. */
#pragma once

#include "tools/project/layers.h"

/* Denies writing to those, and allows what git needs to write in its directories. */
void repository_protect(struct layers *layers);
