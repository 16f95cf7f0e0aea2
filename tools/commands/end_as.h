/* Ends as a child did. */
#pragma once

/* Raises the signal of a wait status that has one. Returns the status to exit with. */
int end_as(int status);
