/* The masked copy of a .env file, as people write and save them. */
#include "tests/unit/policy_fixture.h"
#include "tools/mask/dotenv.h"

static struct dotenv_rules rules;

static int set_up(void **state __attribute__((unused)))
{
    struct builder *builder = with_defaults(&usual_places);
    add_layer(builder, LAYER_USER,
              "[env]\nallow = PUBLIC_KEY\nallow = VITE_*\ndeny = INTERNAL\nmask = M_*\n");
    rules.policy = finish(builder);
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    free((void *)rules.policy);
    return 0;
}

/* In a sample, < and > enclose what gets a stand-in, and [ and ] what is blanked. */
static const char *const samples[] = {
    "PORT=3000\nAPI_KEY=<hunter-two>\n\n# a comment\nHOST = localhost",
    "export DB_PASSWORD='<it is \"so\">' # the database\n\texport  INTERNAL=\"<a\\\"b#c>\"",
    "SECRET=<ab#cd ef> # note\nTOKEN=\nTOKEN= # none\nTOKEN=<#abcdef>\nTOKEN=`<abcdef>`;",
    "db.password: <yaml-style>\nsmtp-pw=<letmein>\nname: app",
    "PRIVATE_KEY=\"<first line\nSECOND=line\nthird>\"\nAFTER=1",
    "TOKEN=<joined\\\nwith=this>\nAFTER=1",
    "PASSWORD=\"<un\"even>\"\nDIR='C:\\dir\\'\nPASSWORD='<ends in\\>'",
    "URL=postgres://me:<p@ss/w#rd>@db:5432/app?ssl=true\nR=\"redis://:<letmein>@cache\"",
    "URL=http://localhost:3000/@scope/name?mail=a@b.test\nMAIL=me@example.test",
    "DSN=me:<letmein>@tcp(db:3306)/app\nURL=https://h.test/?a=1&token=<letmein>&b=2",
    "DB=Server=db;Password=<let me in>;Port=1\nPG=host=db password=<letmein> port=1",
    "JSON={\"user\":\"me\",\"password\":\"<let\\\"me>\"}\nJ=\"{\\\"secret\\\":\\\"<letmein>\\\"}\"",
    "# API_KEY=<the old one>\n#old password: <letmein>\n# Get a token: https://h.test/new",
    "A=1 # was ghp_<abcdefghijklmnopqrstuvwxyz>\n# mysql://root:<letmein>@db",
    "X=<q8Zr3/vT1mK9+xW2pL7n/B4cY6hD0sF5>",
    "HOOK=https://h.test/services/T0/<a1B2c3D4e5F6g7H8i9J0k1L2>",
    "X=<eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln>\nAPP_KEY=base64:<abcdefghijklmnopqrstuvw>=",
    "P=/home/me/Projects/myApp2/src/index.ts\nM=claude-3-5-sonnet-20241022\nR=us-east-1",
    "DB=<letmein>\nB=${DB}\nURL=pg://me:${B}@db/${NAME}\nNAME=app\nTOKEN=$DB\nTOKEN=<$unknown>",
    "TOKEN='<${LITERAL}>'\nTOKEN=<${A:-letmein}>",
    "PASSWORD=<letmein42>\nCOMMAND=mysql -p<letmein42>\nUSER=postgres\nPASS=<postgres>",
    "USE_AUTH=true\nMAX_TOKENS=4096\nPUBLIC_KEY=z9Y8x7W6v5F6g7H8i9J0k1L2",
    "DBPASS=<letmein>\nstripeKey=<letmein>\nDB_PW2=<letmein>\nDB_PASS_PROD_2=<letmein>",
    "PROXY_BYPASS=localhost\nKEY_FILE_PROD=a.pem\nPROD_2=app\nTOKEN_EXPIRES_IN=15m\nPASS=<12345m>",
    "VITE_X=<a1B2c3D4e5F6g7H8i9J0k1L2>",
    "NOTE=\"two\nPASSWORD=<lines>\"",
    "NOTE=\"key='<\nPASSWORD=>'<letmein>'\"",
    "M_URL=pg://me:<letmein>@db\nM_OTHER=<letmein>",
    "[just words]\nA=1\n[  \"key\": \"json\",]\n[=value]\n[host:5432:db:me:letmein]",
    "[TOKEN=\"never closed]\nA=1",
    "[TOKEN=\"closed\nA=1\nB=\"late\"]\nC=1",
    "TOKEN=<wrapped>\n[dGhlIGVuZA==]\nA=",
    "# -----BEGIN PRIVATE KEY-----\n# <MIIEabcd>\n# -----END PRIVATE KEY-----\nA=1",
};

/* Splits a sample into its text and, for each byte, the mark that encloses it. */
static size_t expand(const char *sample, const char *line_end, char *text, char *marks)
{
    size_t length = 0;
    for (char mark = ' '; *sample; sample++) {
        if (strchr("<>[]", *sample)) {
            mark = strchr("<[", *sample) ? *sample : ' ';
            continue;
        }
        bool kept = *sample == '\n' || (sample[0] == '\\' && sample[1] == '\n');
        size_t size = *sample == '\n' ? strlen(line_end) : 1;
        memcpy(text + length, *sample == '\n' ? line_end : sample, size);
        memset(marks + length, kept ? ' ' : mark, size);
        length += size;
    }
    return length;
}

static void check_copy(const char *text, const char *marks, const char *copy, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool survives =
            i + 3 <= length && !memcmp(marks + i, "<<<", 3) && !memcmp(copy + i, text + i, 3);
        if (marks[i] == '<' ? survives : copy[i] != (marks[i] == '[' ? ' ' : text[i]))
            fail_msg("at %zu of:\n%.*s\nin:\n%.*s", i, (int)length, text, (int)length, copy);
    }
}

TEST(secrets_go_and_all_else_stays_with_any_line_ending)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    for (size_t i = 0; i < COUNT(samples) * COUNT(line_ends); i++) {
        char text[256] = "\xef\xbb\xbf", marks[256] = "   ", copy[256];
        size_t bom = i % 2 ? 3 : 0;
        size_t length = bom + expand(samples[i / 3], line_ends[i % 3], text + bom, marks + bom);
        assert_int_equal(dotenv_mask(&rules, text, length, copy), 0);
        check_copy(text, marks, copy, length);
    }
}

TEST(utf16_is_masked_alike)
{
    for (size_t i = 0; i < 2 * COUNT(samples); i++) {
        char text[256], marks[256], copy[256], wide[512] = {0}, wide_copy[512];
        size_t low = i % 2, length = expand(samples[i / 2], "\r\n", text, marks);
        wide[low] = '\xff';
        wide[!low] = '\xfe';
        for (size_t at = 0; at < length; at++)
            wide[2 + 2 * at + low] = text[at];
        assert_int_equal(dotenv_mask(&rules, wide, 2 + 2 * length, wide_copy), 0);
        for (size_t at = 0; at < length; at++)
            copy[at] = wide_copy[2 + 2 * at + low];
        check_copy(text, marks, copy, length);
    }
}

static const char *masked(const char *text)
{
    static char copy[256];
    assert_int_equal(dotenv_mask(&rules, text, strlen(text), copy), 0);
    copy[strlen(text)] = '\0';
    return strchr(copy, '=') + 1;
}

TEST(a_stand_in_keeps_the_form_and_tells_nothing_more)
{
    assert_int_equal(strspn(masked("TOKEN_TTL=3600"), "0123456789"), 4);
    assert_int_equal(strspn(masked("KEY=00ff00ff-00ff00ff"), "0123456789abcdef-"), 17);
    scoped_free char *one = strdup(masked("TOKEN=first-guess"));
    assert_string_equal(one, masked("TOKEN=other-value"));
}

static const char *injected(const void *stand_in, const char *name)
{
    return strcmp(name, "GH") == 0 ? stand_in : NULL;
}

TEST(an_injected_secret_has_its_own_stand_in)
{
    rules.injected = injected;
    rules.context = "stand-in";
    assert_string_equal(masked("GH=12345678"), "stand-in");
    assert_string_equal(masked("GH=https://me:password@host"), "https://me:stand-in@host");
    assert_string_not_equal(masked("GH=short"), "short");
    rules.injected = NULL;
}

TEST(what_is_not_text_is_blanked_and_what_is_too_large_refused)
{
    char copy[8];
    assert_int_equal(dotenv_mask(&rules, "A=b\0c\nD=", 8, copy), 0);
    assert_memory_equal(copy, "     \n  ", 8);
    assert_int_equal(dotenv_mask(&rules, "", DOTENV_SIZE_LIMIT + 1, copy), -EFBIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_go_and_all_else_stays_with_any_line_ending),
        cmocka_unit_test(utf16_is_masked_alike),
        cmocka_unit_test(a_stand_in_keeps_the_form_and_tells_nothing_more),
        cmocka_unit_test(an_injected_secret_has_its_own_stand_in),
        cmocka_unit_test(what_is_not_text_is_blanked_and_what_is_too_large_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
