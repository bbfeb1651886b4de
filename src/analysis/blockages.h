/* The sentence that findings about waiting have in common. */
#pragma once

#include "analysis/inquiry.h"

/*
 * Appends as "60% of the time (31-84%) goes to load, db.c:9, via fread: blocked in read from
 * /data", and returns the sighting that it describes.
 */
Sighting append_where_time_goes(Inquiry *inquiry, GString *text, const Evidence *evidence);
