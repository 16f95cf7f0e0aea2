/* Requests cross from a sandbox unchanged, and damaged ones are refused. */
#include "interpose/wire/frame.h"
#include "tests/unit/policy_fixture.h"
#include "tests/unit/range.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

struct message {
    char bytes[1024];
    size_t size;
};

static const char *const samples[][2] = {{"write", "/a/b c"},
                                         {"exec", "git push --force"},
                                         {"connect", "example.com:443"},
                                         {"connect", "udp:[::1]:53"},
                                         {"listen", "unix:/run/x"}};

static void append(void *context, const void *bytes, size_t size)
{
    struct message *message = context;
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
}

static struct message encode(size_t sample)
{
    struct parsed_request parsed;
    struct message message = {0};
    succeed(request_parse(op_parse(samples[sample][0]), samples[sample][1], &parsed, &problem));
    wire_put_request(&(struct wire_writer){append, &message}, &parsed.request);
    free(parsed.storage);
    return message;
}

TEST(a_request_comes_back_the_same)
{
    for (size_t i = 0; i < COUNT(samples); i++) {
        struct message message = encode(i);
        struct wire_reader reader = {message.bytes, message.size, false};
        struct request request;
        __attribute__((unused)) scoped_free void *storage = wire_request(&reader, &request);
        assert_true(!reader.failed && reader.left == 0);
        scoped_free char *target = request_target(&request);
        assert_string_equal(op_name(request.op), samples[i][0]);
        assert_string_equal(target, samples[i][1]);
    }
}

/* Returns whether it was taken. What is taken must be fit to decide and to print. */
static bool try_to_read(const struct policy *policy, const char *bytes, size_t size)
{
    scoped_free char *exact = memcpy(malloc(size + 1), bytes, size);
    struct wire_reader reader = {exact, size, false};
    struct request request;
    __attribute__((unused)) scoped_free void *storage = wire_request(&reader, &request);
    if (reader.failed)
        return false;
    assert_between(policy_decide(policy, &request).verdict, VERDICT_ALLOW, VERDICT_DENY);
    free(request_target(&request));
    return true;
}

TEST(a_cut_or_changed_request_does_no_harm)
{
    static const char damages[] = {0, 1, 3, 6, '/', -1};
    scoped_free struct policy *policy = finish(with_defaults(&usual_places));
    for (size_t i = 0; i < COUNT(samples); i++) {
        const struct message whole = encode(i);
        for (size_t at = 0; at < whole.size; at++) {
            assert_false(try_to_read(policy, whole.bytes, at));
            struct message changed = whole;
            for (size_t each = 0; each < COUNT(damages); each++) {
                changed.bytes[at] = damages[each];
                try_to_read(policy, changed.bytes, changed.size);
            }
        }
    }
}

static void a_frame_with_two_descriptors_leaves_none_open(void **state)
{
    (void)state;
    int ends[2], sent[2];
    assert_int_equal(frame_socket_pair(ends), 0);
    assert_int_equal(pipe(sent), 0);
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof sent)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof sent),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), sent, sizeof sent);
    uint64_t empty[] = {0, FRAME_DIAL};
    struct msghdr message = {.msg_iov = &(struct iovec){empty, sizeof empty},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    assert_int_equal(sendmsg(ends[0], &message, 0), sizeof empty);
    close(sent[1]);
    struct received_frame frame = RECEIVED_FRAME_INIT;
    assert_int_equal(frame_receive(ends[1], &frame), 0);
    frame_release(&frame);
    struct pollfd reader = {.fd = sent[0], .events = POLLIN};
    assert_int_equal(poll(&reader, 1, 0), 1); /* the pipe has no writer left */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_comes_back_the_same),
        cmocka_unit_test(a_frame_with_two_descriptors_leaves_none_open),
        cmocka_unit_test(a_cut_or_changed_request_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
