/* The native side of NativeCalls.java. Everything that it observes goes to NativeCalls.show. */

#include <jni.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define JNI(function, ...) (*env)->function(env __VA_OPT__(, ) __VA_ARGS__)
#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_NativeCalls_##name(JNIEnv *env, jobject self __VA_OPT__(, ) __VA_ARGS__)
#define OBJECT "Ljava/lang/Object;"
#define PRIMITIVES(X) \
    X(Boolean, jboolean, z, "Z", 1) X(Byte, jbyte, b, "B", -7) X(Char, jchar, c, "C", 0xfffe) \
    X(Short, jshort, s, "S", -300) X(Int, jint, i, "I", -70000) X(Long, jlong, j, "J", -(1L << 40)) \
    X(Float, jfloat, f, "F", 1.5f) X(Double, jdouble, d, "D", -2.25)

static JavaVM *vm;
static jclass main_class, base;

static void call_main(JNIEnv *env, const char *name) {
    JNI(CallStaticVoidMethod, main_class, JNI(GetStaticMethodID, main_class, name, "()V"));
}

static void show(JNIEnv *env, jobject value) {
    JNI(CallStaticVoidMethod, main_class, JNI(GetStaticMethodID, main_class, "show", "(" OBJECT ")V"), value);
}

__attribute__((format(printf, 2, 3))) static void say(JNIEnv *env, const char *format, ...) {
    char text[256];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    show(env, JNI(NewStringUTF, text));
}

/* Shows the class of the pending exception, and clears it. */
static void show_failure(JNIEnv *env) {
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    show(env, thrown ? JNI(GetObjectClass, thrown) : NULL);
}

static jint twice(JNIEnv *env, jclass self, jint value) { return 2 * value; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loaded_by, void *reserved) {
    JNIEnv *env;
    vm = loaded_by;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK) return JNI_ERR;
    main_class = JNI(NewGlobalRef, JNI(FindClass, "NativeCalls"));
    base = JNI(NewGlobalRef, JNI(FindClass, "NativeCalls$Base"));
    JNINativeMethod rows[] = {{"registered", "(I)I", twice}, {"collect", "()V", twice}};
    if (JNI(RegisterNatives, main_class, rows, 2) < 0) show_failure(env);
    say(env, "version %x", JNI(GetVersion));
    return JNI_VERSION_1_8;
}

NATIVE(void, unregister) { JNI(UnregisterNatives, main_class); }
NATIVE(jbyte, narrow__I, jint value) { return value; }
NATIVE(jfloat, narrow__D, jdouble value) { return value; }
NATIVE(jboolean, truthy) { return 0x80; }

NATIVE(jobject, relay, jint a, jdouble b, jlong c, jfloat d, jobject e, jbyte f, jdouble g, jchar h, jfloat i,
       jshort j, jdouble k, jboolean l, jdouble m, jdouble n, jdouble o, jfloat p, jlong q, jdouble r, jobject s) {
    jmethodID many =
        JNI(GetStaticMethodID, self, "many", "(IDJF" OBJECT "BDCFSDZDDDFJD" OBJECT ")Ljava/lang/String;");
    call_main(env, "collect");
    return JNI(CallStaticObjectMethod, self, many, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s);
}

/* Calls a method in each of the nine ways. The one variable argument is also in `value`. */
#define CALLER(Type, each) \
    static void call_##Type(JNIEnv *env, jobject object, jmethodID method, jmethodID fixed, jvalue *value, ...) { \
        va_list lists[3]; \
        for (int n = 0; n < 3; n++) va_start(lists[n], value); \
        each(JNI(Call##Type##MethodV, object, method, lists[0])); \
        each(JNI(CallNonvirtual##Type##MethodV, object, base, method, lists[1])); \
        each(JNI(CallStatic##Type##MethodV, base, fixed, lists[2])); \
        for (int n = 0; n < 3; n++) va_end(lists[n]); \
        each(JNI(Call##Type##MethodA, object, method, value)); \
        each(JNI(CallNonvirtual##Type##MethodA, object, base, method, value)); \
        each(JNI(CallStatic##Type##MethodA, base, fixed, value)); \
    }
#define CALL(Type, each, name, member, descriptor, argument) { \
        jmethodID method = JNI(GetMethodID, base, name, descriptor); \
        jmethodID fixed = JNI(GetStaticMethodID, base, "s" name, descriptor); \
        jvalue value = {.member = argument}; \
        each(JNI(Call##Type##Method, object, method, value.member)); \
        each(JNI(CallNonvirtual##Type##Method, object, base, method, value.member)); \
        each(JNI(CallStatic##Type##Method, base, fixed, value.member)); \
        call_##Type(env, object, method, fixed, &value, value.member); \
    }
#define SHOW_NUMBER(value) say(env, "%.3f", (double)(value))
#define SHOW_OBJECT(value) show(env, value)
#define SHOW_NOTHING(value) value
#define PRIMITIVE_CALLER(Type, type, name, letter, sample) CALLER(Type, SHOW_NUMBER)
#define PRIMITIVE_CALL(Type, type, name, letter, sample) \
    CALL(Type, SHOW_NUMBER, #name, name, "(" letter ")" letter, sample)

PRIMITIVES(PRIMITIVE_CALLER)
CALLER(Object, SHOW_OBJECT)
CALLER(Void, SHOW_NOTHING)

static jobject construct(JNIEnv *env, jmethodID constructor, ...) {
    va_list list;
    va_start(list, constructor);
    jobject object = JNI(NewObjectV, base, constructor, list);
    va_end(list);
    return object;
}

NATIVE(void, calls, jobject object) {
    PRIMITIVES(PRIMITIVE_CALL)
    CALL(Object, SHOW_OBJECT, "l", l, "(" OBJECT ")" OBJECT, JNI(NewStringUTF, "text"))
    CALL(Void, SHOW_NOTHING, "v", i, "(I)V", 5)

    jmethodID constructor = JNI(GetMethodID, base, "<init>", "(IF)V");
    show(env, JNI(NewObject, base, constructor, 1, 1.5f));
    show(env, construct(env, constructor, 2, 2.5f));
    show(env, JNI(NewObjectA, base, constructor, (jvalue[]){{.i = 3}, {.f = 3.5f}}));
    show(env, JNI(AllocObject, base));
    if (!JNI(AllocObject, JNI(FindClass, "java/lang/Number"))) show_failure(env);
    if (!JNI(GetMethodID, base, "si", "(I)I")) show_failure(env);
    if (!JNI(GetMethodID, JNI(GetObjectClass, object), "<init>", "(IF)V")) show_failure(env);
}

#define FIELD(Type, each, name, descriptor, sample) { \
        jfieldID field = JNI(GetFieldID, base, name, descriptor); \
        jfieldID fixed = JNI(GetStaticFieldID, base, "s" name, descriptor); \
        JNI(Set##Type##Field, object, field, sample); \
        JNI(SetStatic##Type##Field, base, fixed, sample); \
        each(JNI(Get##Type##Field, object, field)); \
        each(JNI(GetStatic##Type##Field, base, fixed)); \
    }
#define PRIMITIVE_FIELD(Type, type, name, letter, sample) FIELD(Type, SHOW_NUMBER, #name, letter, sample)

NATIVE(void, fields, jobject object) {
    PRIMITIVES(PRIMITIVE_FIELD)
    FIELD(Object, SHOW_OBJECT, "l", OBJECT, JNI(NewStringUTF, "stored"))
    if (!JNI(GetFieldID, base, "i", "J")) show_failure(env);
    if (!JNI(GetStaticFieldID, base, "i", "I")) show_failure(env);
}

#define PRIMITIVE_ARRAY(Type, type, name, letter, sample) { \
        type##Array array = JNI(New##Type##Array, 4); \
        type values[2] = {sample, sample}; \
        JNI(Set##Type##ArrayRegion, array, 2, 1, values); \
        type *elements = JNI(Get##Type##ArrayElements, array, NULL); \
        call_main(env, "collect"); \
        elements[0] = elements[2]; \
        JNI(Release##Type##ArrayElements, array, elements, JNI_COMMIT); \
        elements[1] = elements[2]; \
        JNI(Release##Type##ArrayElements, array, elements, JNI_ABORT); \
        JNI(Get##Type##ArrayRegion, array, 0, 2, values); \
        say(env, "%d %.3f %.3f", JNI(GetArrayLength, array), (double)values[0], (double)values[1]); \
        show(env, array); \
        JNI(Get##Type##ArrayRegion, array, 3, 2, values); \
        show_failure(env); \
    }

NATIVE(void, arrays) {
    PRIMITIVES(PRIMITIVE_ARRAY)
    jobjectArray array = JNI(NewObjectArray, 3, JNI(FindClass, "java/lang/String"), JNI(NewStringUTF, "each"));
    JNI(SetObjectArrayElement, array, 1, NULL);
    show(env, array);
    show(env, JNI(GetObjectArrayElement, array, 2));
    JNI(SetObjectArrayElement, array, 0, array);
    show_failure(env);
    if (!JNI(GetObjectArrayElement, array, -1)) show_failure(env);
    if (!JNI(NewIntArray, -1)) show_failure(env);
}

NATIVE(void, critical, jintArray from, jintArray to) {
    jsize length = JNI(GetArrayLength, from);
    jint *source = JNI(GetPrimitiveArrayCritical, from, NULL);
    jint *target = JNI(GetPrimitiveArrayCritical, to, NULL);
    for (jsize index = 0; index < length; index++) target[index] = source[index] * 3 + 1;
    JNI(ReleasePrimitiveArrayCritical, to, target, 0);
    JNI(ReleasePrimitiveArrayCritical, from, source, 0);
}

NATIVE(void, strings, jstring text) {
    jsize length = JNI(GetStringLength, text);
    const jchar *units = JNI(GetStringChars, text, NULL);
    show(env, JNI(NewString, units, length));
    JNI(ReleaseStringChars, text, units);

    const char *bytes = JNI(GetStringUTFChars, text, NULL);
    say(env, "%d %d %zu %s", length, JNI(GetStringUTFLength, text), strlen(bytes), bytes);
    JNI(ReleaseStringUTFChars, text, bytes);

    units = JNI(GetStringCritical, text, NULL);
    jchar region[3] = {units[1]};
    JNI(ReleaseStringCritical, text, units);
    char encoded[16] = {0};
    JNI(GetStringRegion, text, 4, 2, region + 1);
    JNI(GetStringUTFRegion, text, 1, 2, encoded);
    say(env, "%x %x %x %s", region[0], region[1], region[2], encoded);
    JNI(GetStringRegion, text, length, 1, region);
    show_failure(env);
}

NATIVE(void, classes, jobject loader, jbyteArray file) {
    jbyte *bytes = JNI(GetByteArrayElements, file, NULL);
    jsize length = JNI(GetArrayLength, file);
    if (!JNI(DefineClass, "NativeCalls$Defined", loader, bytes, length / 2)) show_failure(env);
    jclass defined = JNI(DefineClass, "NativeCalls$Defined", loader, bytes, length);
    JNI(ReleaseByteArrayElements, file, bytes, 0);
    show(env, defined);
    jclass derived = JNI(FindClass, "NativeCalls$Derived");
    say(env, "%d %d %d %d %d", JNI(IsSameObject, defined, JNI(FindClass, "NativeCalls$Defined")),
        JNI(IsAssignableFrom, derived, base), JNI(IsAssignableFrom, base, derived),
        JNI(IsInstanceOf, loader, base), JNI(IsInstanceOf, NULL, base));
    show(env, JNI(GetSuperclass, derived));
    show(env, JNI(GetSuperclass, JNI(FindClass, "java/util/List")));
    show(env, JNI(GetModule, JNI(FindClass, "[[Ljava/lang/String;")));
    if (!JNI(FindClass, "java.lang.String")) show_failure(env);
}

NATIVE(jobject, reflect, jobject member, jboolean is_field) {
    return is_field ? JNI(ToReflectedField, base, JNI(FromReflectedField, member), JNI_FALSE)
                    : JNI(ToReflectedMethod, base, JNI(FromReflectedMethod, member), JNI_FALSE);
}

NATIVE(void, exceptions) {
    call_main(env, "fail");
    jboolean was_pending = JNI(ExceptionCheck);
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    say(env, "%d %d", was_pending, JNI(ExceptionCheck));
    JNI(ThrowNew, JNI(FindClass, "java/io/IOException"), "from C");
    JNI(ExceptionDescribe);
    JNI(Throw, thrown);
}

NATIVE(void, references) {
    jobject local = JNI(NewStringUTF, "kept"), doomed = JNI(AllocObject, base);
    jobject global = JNI(NewGlobalRef, local);
    jweak weak = JNI(NewWeakGlobalRef, local), cleared = JNI(NewWeakGlobalRef, doomed);
    say(env, "%d %d %d %d", JNI(GetObjectRefType, local), JNI(GetObjectRefType, global),
        JNI(GetObjectRefType, weak), JNI(GetObjectRefType, NULL));
    JNI(DeleteLocalRef, local);
    JNI(DeleteLocalRef, doomed);
    call_main(env, "collect");
    show(env, JNI(NewLocalRef, weak));
    say(env, "%d %d", JNI(IsSameObject, cleared, NULL), JNI(NewGlobalRef, cleared) == NULL);
    JNI(DeleteGlobalRef, global);
    JNI(DeleteWeakGlobalRef, weak);
    JNI(DeleteWeakGlobalRef, cleared);

    say(env, "%d %d", JNI(EnsureLocalCapacity, 1000), JNI(PushLocalFrame, 4));
    weak = JNI(NewWeakGlobalRef, JNI(AllocObject, base));
    jobject survivor = JNI(PopLocalFrame, JNI(NewStringUTF, "survivor"));
    /* Each reference is deleted while a newer one exists. */
    for (int n = 0; n < 100000; n++) {
        jobject next = JNI(NewLocalRef, survivor);
        JNI(DeleteLocalRef, survivor);
        survivor = next;
    }
    call_main(env, "collect");
    show(env, survivor);
    say(env, "%d", JNI(IsSameObject, weak, NULL));
    JNI(PushLocalFrame, 4); /* Returning closes it. */
}

static void *visit(void *is_daemon) {
    JNIEnv *env;
    jint before = (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "visitor", NULL};
    (is_daemon ? (*vm)->AttachCurrentThreadAsDaemon : (*vm)->AttachCurrentThread)(vm, (void **)&env, &arguments);
    jclass class = JNI(FindClass, "java/lang/Thread");
    jobject thread =
        JNI(CallStaticObjectMethod, class, JNI(GetStaticMethodID, class, "currentThread", "()Ljava/lang/Thread;"));
    call_main(env, "collect");
    show(env, JNI(CallObjectMethod, thread, JNI(GetMethodID, class, "getName", "()Ljava/lang/String;")));
    show(env, JNI(CallObjectMethod, thread, JNI(GetMethodID, class, "getThreadGroup", "()Ljava/lang/ThreadGroup;")));
    show(env, JNI(FindClass, "NativeCalls"));
    say(env, "%d %d", before, JNI(CallBooleanMethod, thread, JNI(GetMethodID, class, "isDaemon", "()Z")));
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

NATIVE(void, threads) {
    JavaVM *found;
    JNIEnv *other;
    JNI(GetJavaVM, &found);
    say(env, "%d %d %d", found == vm, (*vm)->GetEnv(vm, (void **)&other, 0x7f0000), (*vm)->DetachCurrentThread(vm));
    for (int n = 0; n < 2; n++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, visit, n ? &thread : NULL) == 0) pthread_join(thread, NULL);
    }
}

NATIVE(jboolean, monitors, jobject lock) {
    jclass thread = JNI(FindClass, "java/lang/Thread");
    jmethodID holds = JNI(GetStaticMethodID, thread, "holdsLock", "(" OBJECT ")Z");
    JNI(MonitorEnter, lock);
    say(env, "%d", JNI(CallStaticBooleanMethod, thread, holds, lock));
    say(env, "%d", JNI(MonitorExit, lock));
    if (JNI(MonitorExit, lock) < 0) show_failure(env);
    return JNI(CallStaticBooleanMethod, thread, holds, self);
}

NATIVE(jobject, buffers, jobject direct, jobject heap) {
    static char memory[] = "shared";
    ((char *)JNI(GetDirectBufferAddress, direct))[3] = 42;
    say(env, "%ld %ld %d", JNI(GetDirectBufferCapacity, direct), JNI(GetDirectBufferCapacity, heap),
        JNI(GetDirectBufferAddress, heap) == NULL);
    return JNI(NewDirectByteBuffer, memory, sizeof memory);
}
