CFLAGS ?= -O2 -g -Wall -Wextra
SOURCES = plugin.c by_column.c

build/lib@NAME@.so: $(SOURCES) partita/partita.h
	mkdir -p build
	$(CC) $(CFLAGS) -Ipartita -shared -fPIC -o $@ $(SOURCES) $(LDFLAGS)

build/test: test.c $(SOURCES) partita/partita.h
	mkdir -p build
	$(CC) $(CFLAGS) -Ipartita -o $@ test.c $(SOURCES) $(LDFLAGS)

test: build/test
	build/test

clean:
	rm -rf build

.PHONY: test clean
