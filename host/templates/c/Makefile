CFLAGS ?= -O2 -Wall -Wextra
SOURCES = plugin.c partita/partita.h

build/lib@NAME@.so: $(SOURCES)
	mkdir -p build
	$(CC) $(CFLAGS) -Ipartita -shared -fPIC -o $@ plugin.c $(LDFLAGS)

build/test: test.c $(SOURCES)
	mkdir -p build
	$(CC) $(CFLAGS) -Ipartita -o $@ test.c plugin.c $(LDFLAGS)

test: build/test
	build/test

clean:
	rm -rf build

.PHONY: test clean
