CFLAGS ?= -O2 -std=c99 -Wall -Wextra -pedantic
INCLUDE = ../../plugin-api/abi/include

libweather.so: weather.c $(INCLUDE)/partita.h
	$(CC) $(CFLAGS) -I$(INCLUDE) -shared -fPIC -o $@ weather.c $(LDFLAGS)
