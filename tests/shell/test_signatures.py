"""The same error is known again in every common stack, and its neighbours are not mistaken for it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deja.shell.faults import ends_green, error_lines, is_assertion
from deja.shell.likeness import ONE_ERROR, Comparison
from deja.shell.signatures import pairs, signature, telling

# Each group: an error, the same one on another day, and a different one of its class.
GROUPS = r"""
ModuleNotFoundError: No module named 'yaml'
E   ModuleNotFoundError: No module named 'yaml'
ModuleNotFoundError: No module named 'requests'

KeyError: 'tenant_id'
2026-03-04 10:11:12,345 ERROR [worker-3] KeyError: 'tenant_id'
KeyError: 'email'

AttributeError: 'NoneType' object has no attribute 'cursor'
FAILED tests/test_db.py::test_open - AttributeError: 'NoneType' object has no attribute 'cursor'
AttributeError: 'NoneType' object has no attribute 'group'

ValueError: invalid literal for int() with base 10: 'abc'
ValueError: invalid literal for int() with base 10: 'localhost'
ValueError: could not convert string to float: 'abc'

FileNotFoundError: [Errno 2] No such file or directory: '/srv/app/conf/tariffs.yml'
FileNotFoundError: [Errno 2] No such file or directory: '/home/dev/app/tariffs.yml'
FileNotFoundError: [Errno 2] No such file or directory: '/srv/app/data/meters.csv'

ERROR: Could not find a version that satisfies the requirement torch==2.1.0 (from versions: none)
ERROR: Could not find a version that satisfies the requirement torch==2.3.1 (from versions: 2.5.0, 2.5.1)
ERROR: Could not find a version that satisfies the requirement numpy==2.1.0 (from versions: none)

Error: Cannot find module '@acme/logger'
[api] Error: Cannot find module '@acme/logger'
Error: Cannot find module '@other/logger'

TypeError: Cannot read properties of undefined (reading 'slug')
app.4f2a91.js:2 Uncaught TypeError: Cannot read properties of undefined (reading 'slug')
TypeError: Cannot read properties of undefined (reading 'length')

src/a.ts(14,3): error TS2339: Property 'locale' does not exist on type 'Session'.
src/pages/b.tsx:90:12 - error TS2339: Property 'locale' does not exist on type 'Session'.
src/a.ts(14,3): error TS2339: Property 'role' does not exist on type 'Session'.

Error: connect ECONNREFUSED 127.0.0.1:5432
Error: connect ECONNREFUSED 172.18.0.4:5432
Error: connect ECONNREFUSED 127.0.0.1:6379

Error: listen EADDRINUSE: address already in use :::3000
Error: listen EADDRINUSE: address already in use 0.0.0.0:8081
Error: listen EACCES: permission denied 0.0.0.0:80

AxiosError: Request failed with status code 429
[sync] 12:00:03 AxiosError: Request failed with status code 429
AxiosError: Request failed with status code 401

npm ERR! ERESOLVE unable to resolve dependency tree
npm error ERESOLVE unable to resolve dependency tree
npm ERR! ENOTEMPTY directory not empty, rename

Error [ERR_REQUIRE_ESM]: require() of ES Module /a/node_modules/chalk/source/index.js from /a/x.js not supported.
Error [ERR_REQUIRE_ESM]: require() of ES Module /b/node_modules/chalk/source/index.js from /b/lib/y.js not supported.
Error [ERR_UNKNOWN_FILE_EXTENSION]: Unknown file extension ".ts" for /a/x.ts

internal/a/b.go:17:9: undefined: bootstrapRef
./c.go:463:56: undefined: bootstrapRef
internal/a/b.go:17:9: undefined: formatBytes

main.go:5:2: missing go.sum entry for module providing package github.com/lib/pq; to add:
cmd/x/db.go:9:2: missing go.sum entry for module providing package github.com/lib/pq; to add:
main.go:5:2: missing go.sum entry for module providing package golang.org/x/sync; to add:

level=error msg="load cart" id=c_81f2 err="pq: sorry, too many clients already"
{"level":"error","ts":1772.1,"msg":"list orders","error":"pq: sorry, too many clients already"}
level=error msg="load cart" id=c_81f2 err="pq: deadlock detected"

error: fetch mirror: list refs: http 401: https://a.example/x.git/info/refs token rejected
error: fetch mirror: list refs: http 401: https://localhost:8443/y/info/refs token rejected
error: fetch mirror: list refs: http 403: https://a.example/x.git/info/refs token rejected

error: fetch mirror: open pack stream: x509: certificate signed by unknown authority
error: upload: Post "https://b.example/v2": x509: certificate signed by unknown authority
error: fetch mirror: open pack stream: connection reset by peer

error[E0277]: the trait bound `Invoice: Serialize` is not satisfied
src/api.rs:10:4: error[E0277]: the trait bound `Invoice: Serialize` is not satisfied
error[E0599]: no method named `serialize` found for struct `Invoice` in the current scope

error: failed to run custom build command for `ring v0.16.20`
#14 88.2 error: failed to run custom build command for `ring v0.17.8`
error: failed to run custom build command for `prost-build v0.16.20`

error: linker `cc` not found
  error: linker `cc` not found
error: linker `aarch64-linux-gnu-gcc` not found

Caused by: java.lang.ClassNotFoundException: org.postgresql.Driver
Exception in thread "main" java.lang.ClassNotFoundException: org.postgresql.Driver
Caused by: java.lang.ClassNotFoundException: com.mysql.jdbc.Driver

org.hibernate.LazyInitializationException: could not initialize proxy [com.a.Order#12] - no Session
01-02 ERROR 4411 --- [exec-1] o.a.c.Servlet : LazyInitializationException: could not initialize proxy - no Session
org.hibernate.StaleStateException: Batch update returned unexpected row count from update [0]

java.lang.OutOfMemoryError: Metaspace
Exception in thread "Daemon worker" java.lang.OutOfMemoryError: Metaspace
java.lang.OutOfMemoryError: Java heap space

Program.cs(12,7): error CS0246: The type or namespace name 'Serilog' could not be found [/src/A/A.csproj]
Api/Startup.cs(3,7): error CS0246: The type or namespace name 'Serilog' could not be found [/w/Api/Api.csproj]
Program.cs(12,7): error CS0246: The type or namespace name 'Dapper' could not be found [/src/A/A.csproj]

app/models/a.rb:4:in `total': undefined method `cents' for nil:NilClass (NoMethodError)
NoMethodError: undefined method `cents' for nil:NilClass
app/models/a.rb:4:in `total': undefined method `strftime' for nil:NilClass (NoMethodError)

NameError: uninitialized constant Sidekiq
rake aborted! NameError: uninitialized constant Sidekiq
NameError: uninitialized constant Devise

PHP Fatal error:  Allowed memory size of 134217728 bytes exhausted (tried to allocate 20480 bytes) in /a/b.php on line 9
Fatal error: Allowed memory size of 268435456 bytes exhausted (tried to allocate 4096 bytes) in /w/c.php on line 71
PHP Fatal error:  Maximum execution time of 30 seconds exceeded in /a/b.php on line 9

PHP Fatal error:  Uncaught Error: Class "Redis" not found in /a/Cache.php:12
Error: Class "Redis" not found in /srv/Queue.php:80
PHP Fatal error:  Uncaught Error: Class "Imagick" not found in /a/Cache.php:12

main.c:(.text+0x1a): undefined reference to `pthread_create'
/usr/bin/ld: pool.o:pool.c:(.text+0x9f): undefined reference to `pthread_create'
main.c:(.text+0x1a): undefined reference to `sqrt'

src/tls.c:3:10: fatal error: openssl/ssl.h: No such file or directory
net.cpp:18:10: fatal error: openssl/ssl.h: No such file or directory
src/tls.c:3:10: fatal error: zlib.h: No such file or directory

/a/App/View.swift:3:8: error: no such module 'Alamofire'
/b/Net.swift:9:8: error: no such module 'Alamofire'
/a/App/View.swift:3:8: error: no such module 'Kingfisher'

** (UndefinedFunctionError) function Jason.encode!/1 is undefined (module Jason is not available)
12:01:02.123 [error] ** (UndefinedFunctionError) function Jason.encode!/1 is undefined (module Jason is not available)
** (UndefinedFunctionError) function Timex.now/0 is undefined (module Timex is not available)

ERROR:  duplicate key value violates unique constraint "uq_orders_number"
psycopg.errors.UniqueViolation: duplicate key value violates unique constraint "uq_orders_number"
ERROR:  duplicate key value violates unique constraint "uq_customer_email"

FATAL:  password authentication failed for user "app"
psql: error: FATAL:  password authentication failed for user "reporting"
FATAL:  database "app" does not exist

ERROR 1205 (HY000): Lock wait timeout exceeded; try restarting transaction
ERROR 1205 (HY000) at line 40: Lock wait timeout exceeded; try restarting transaction
ERROR 1213 (40001): Deadlock found when trying to get lock; try restarting transaction

│ Error: creating S3 Bucket (logs-7f3a): BucketAlreadyOwnedByYou, status code: 409, request id: 9X2K4M1
Error: creating S3 Bucket (assets-91bc): BucketAlreadyOwnedByYou, status code: 409, request id: A77QZ0P
│ Error: creating S3 Bucket (logs-7f3a): AccessDenied, status code: 403, request id: 9X2K4M1

Warning  FailedScheduling  4m  default-scheduler  0/3 nodes are available: 3 Insufficient cpu.
Warning  FailedScheduling  12s (x4 over 2m)  default-scheduler  0/12 nodes are available: 12 Insufficient cpu.
Warning  FailedScheduling  4m  default-scheduler  0/3 nodes are available: 3 Insufficient memory.

error: no matches for kind "Certificate" in version "cert-manager.io/v1"
error: unable to recognize "k8s/tls.yaml": no matches for kind "Certificate" in version "cert-manager.io/v1"
error: no matches for kind "Ingress" in version "extensions/v1beta1"

exec /app/server: exec format error
web-7d9f8b-x2x9k exec /usr/bin/worker: exec format error
exec /app/server: no such file or directory

Error response from daemon: Bind for 0.0.0.0:8080 failed: port is already allocated
docker: Error response from daemon: endpoint web_1 (3fa9c1d2): Bind for 0.0.0.0:3000 failed: port is already allocated
Error response from daemon: pull access denied for web, repository does not exist

fatal: refusing to merge unrelated histories
git pull says fatal: refusing to merge unrelated histories
fatal: refusing to fetch into branch 'refs/heads/main' checked out at '/a'

fatal: detected dubious ownership in repository at '/srv/a'
fatal: detected dubious ownership in repository at '/home/dev/b'
fatal: not a git repository (or any of the parent directories): .git

E: Unable to locate package libvips-dev
#7 1.204 E: Unable to locate package libvips-dev
E: Unable to locate package libpq-dev

./app: error while loading shared libraries: libssl.so.1.1: cannot open shared object file
/opt/worker: error while loading shared libraries: libssl.so.3: cannot open shared object file
./app: error while loading shared libraries: libpq.so.5: cannot open shared object file

Execution failed for task ':app:mergeDebugLibs'. > 2 files found with path 'lib/arm64/libjsc.so' from inputs:
Execution failed for task ':app:mergeReleaseLibs'. > 3 files found with path 'lib/x86/libjsc.so' from inputs:
Execution failed for task ':app:mergeDebugLibs'.

The Deployment "web" is invalid: spec.selector: field is immutable
The Deployment "worker" is invalid: spec.selector: field is immutable
The Deployment "web" is invalid: spec.template.spec.containers[0].image: Required value

Last State: Terminated Reason: OOMKilled Exit Code: 137
    Reason: OOMKilled
Last State: Terminated Reason: Error Exit Code: 1

bash: protoc: command not found
/bin/sh: line 1: protoc: command not found
bash: terraform: command not found
"""
GENERIC = r"""
Exit code 1
error: script "lint" exited with code 1
make: *** [Makefile:12: build] Error 2
npm ERR! code ELIFECYCLE
error: could not compile `shop` (bin "shop") due to 2 previous errors
FAILURE: Build failed with an exception.
AssertionError: assert 3 == 4
error: expect(received).toBe(expected)
3 failed, 14 passed in 2.1s
Found 4 errors.
Segmentation fault (core dumped)
panic: runtime error: invalid memory address or nil pointer dereference
java.lang.NullPointerException
System.NullReferenceException: Object reference not set to an instance of an object.
IndexError: list index out of range
Permission denied
Connection refused
No such file or directory
error: failed to push some refs to 'example.com:a/b.git'
ERROR: failed to solve: process "/bin/sh -c make" did not complete successfully: exit code: 2
"""
TRIPLES = [group.split("\n") for group in GROUPS.strip().split("\n\n")]


def compared(first, second):
    return Comparison(signature(first), signature(second))


@pytest.mark.parametrize(("error", "again", "other"), TRIPLES, ids=[group[0][:40] for group in TRIPLES])
def test_an_error_is_known_again_and_told_from_its_neighbour(error, again, other):
    assert error_lines(error) and error_lines(again)
    assert telling(signature(error)) and telling(signature(again))
    assert set(pairs(signature(error))) & set(pairs(signature(again)))
    for first, second in ((error, again), (again, error)):
        assert compared(first, second).likeness >= ONE_ERROR, (signature(first), signature(second))
    for first, second in ((error, other), (other, error), (again, other)):
        assert compared(first, second).likeness < ONE_ERROR, (signature(first), signature(second))


def test_errors_of_different_groups_never_match():
    for i, ours in enumerate(TRIPLES):
        for theirs in TRIPLES[:i]:
            for first, second in ((ours[0], theirs[0]), (ours[1], theirs[1]), (theirs[1], ours[0])):
                assert compared(first, second).likeness < ONE_ERROR, (first, second)


@pytest.mark.parametrize("line", GENERIC.strip().split("\n"))
def test_a_generic_error_does_not_even_match_itself(line):
    assert compared(line, line).likeness == 0, signature(line)


@pytest.mark.parametrize(
    ("line", "portable"),
    [
        ("fatal: detected dubious ownership in repository at '/srv/a'", True),
        ("ModuleNotFoundError: No module named 'yaml'", True),
        ("x509: certificate signed by unknown authority", True),
        ("KeyError: 'tenant_id'", False),
        ("TypeError: Cannot read properties of undefined (reading 'map')", False),
        ("AttributeError: 'NoneType' object has no attribute 'get'", False),
        ('ERROR: relation "users" does not exist', False),
        ("error[E0502]: cannot borrow `buf` as mutable because it is also borrowed as immutable", False),
    ],
)
def test_only_an_error_with_one_cause_everywhere_is_portable(line, portable):
    assert compared(line, line).likeness == 1
    assert compared(line, line).portable == portable


@pytest.mark.parametrize(
    "line",
    [
        "add error handling to the upload endpoint",
        "the timeout should be configurable, and we cannot ship without it",
        '  File "/app/errors.py", line 3, in fail',
        "    at throwError (src/errors.ts:4:1)",
        '310 |     throw new Error("Item failed");',
        '    return fmt.Errorf("close failed: %w", err)',
        "--- PASS: TestFailsClearly (0.00s)",
    ],
)
def test_talk_frames_and_source_code_state_no_error(line):
    assert error_lines(line) == []


def test_a_message_below_its_heading_is_found():
    assert error_lines("thread 'main' panicked at src/a.rs:1:2:\nbyte 4 splits a glyph\nnote: set RUST_BACKTRACE") == [
        "thread 'main' panicked at src/a.rs:1:2:",
        "byte 4 splits a glyph",
    ]


def test_an_error_quoted_in_a_long_paragraph_is_found():
    error = "TypeError: rows.flatMap is not a function"
    assert error_lines(f"{'The export goes through three stages. ' * 14}It stops with `{error}` at night.") == [error]


def test_warnings_count_only_where_nothing_failed():
    warning, error = "Warning: could not read the cache", "error: lockfile is out of date"
    assert error_lines(f"{warning}\n{error}") == [error]
    assert error_lines(warning) == [warning]


def test_assertions_and_green_tallies_are_recognised():
    assert is_assertion("cart_test.go:12: want 3 items, got 2")
    assert not is_assertion("error: expected `;`, but got `}`")
    assert ends_green("error: mock database is down\n 12 pass\n 0 fail\nRan 12 tests")
    assert not ends_green(" 0 fail\nerror: lint found 2 problems")
    assert not ends_green("10 failed, 2 passed")


@given(st.text(st.sampled_from("Error: '\"`/.:=[]{}()#~@-_ab1\\\n\0é日"), max_size=80))
def test_any_text_has_a_signature(text):
    for line in [text, *error_lines(text)]:
        assert line in text
        words = signature(line)
        assert all(words)
        assert 0 <= Comparison(words, words[1:]).likeness <= 1


def test_each_shell_names_a_missing_program_alike():
    missing = signature("zsh: command not found: timeout")
    assert missing == signature("bash: line 3: timeout: command not found")
    assert Comparison(missing, missing).likeness == 1
    assert Comparison(missing, signature("zsh: command not found: hyperfine")).likeness == 0


def test_another_one_letter_flag_makes_another_error():
    first, second = (signature(f"error: unexpected argument '{flag}' found") for flag in ("-C", "-x"))
    assert Comparison(first, second).likeness == 0


def test_a_relative_module_and_a_bare_flag_name_what_an_error_is_about():
    def likeness(message, first, second):
        return Comparison(signature(message.format(first)), signature(message.format(second))).likeness

    module = "error TS2307: Cannot find module '{}' or its corresponding type declarations."
    assert likeness(module, "./assets", "../../embedded/assets") == 1
    assert likeness(module, "./assets", "./webhooks") == 0
    assert likeness("Error: unknown flag: {}", "--version", "--depth") == 0
